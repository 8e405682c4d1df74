package io.rdmaasync.grpc;

import io.grpc.Drainable;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.Marshaller;
import io.grpc.MethodDescriptor.MethodType;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** Describes gRPC methods whose messages are plain bytes, so that no code need be generated. */
public final class ByteMethods {
  /** The service that all such methods belong to. */
  public static final String SERVICE = "Bytes";

  private static final Marshaller<byte[]> BYTES =
      new Marshaller<>() {
        @Override
        public InputStream stream(byte[] message) {
          return new Outgoing(message);
        }

        @Override
        public byte[] parse(InputStream stream) {
          try {
            // gRPC knows the length of a message that is not compressed.
            byte[] message = new byte[stream.available()];
            stream.readNBytes(message, 0, message.length);
            return message;
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        }
      };

  /** Lets gRPC take a message in one copy, as it takes one of Protocol Buffers. */
  private static final class Outgoing extends ByteArrayInputStream implements Drainable {
    Outgoing(byte[] message) {
      super(message);
    }

    @Override
    public int drainTo(OutputStream target) throws IOException {
      int length = available();
      target.write(buf, pos, length);
      pos = count;
      return length;
    }
  }

  private ByteMethods() {}

  /** Describes a method of {@link #SERVICE}. */
  public static MethodDescriptor<byte[], byte[]> method(String name, MethodType type) {
    return MethodDescriptor.newBuilder(BYTES, BYTES)
        .setFullMethodName(MethodDescriptor.generateFullMethodName(SERVICE, name))
        .setType(type)
        .build();
  }
}
