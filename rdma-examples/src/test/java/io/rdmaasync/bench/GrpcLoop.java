package io.rdmaasync.bench;

import io.grpc.CallOptions;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.rdmaasync.grpc.ByteMethods;
import io.rdmaasync.grpc.Transport;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;

/**
 * A {@link WarmProgram} that makes gRPC's unary calls on one connection, with both ends in this
 * process unless the transport asks for two. gRPC is set up for speed: no TLS, no serializer, and
 * handlers on the event loop.
 *
 * <p>Arguments: a transport of {@link NettyLoop}; the callers; the bytes of a request; the bytes of
 * a reply.
 */
public final class GrpcLoop {
  private static final MethodDescriptor<byte[], byte[]> CALL =
      ByteMethods.method("Call", MethodType.UNARY);

  private GrpcLoop() {}

  /** Starts gRPC over loopback TCP, and warms it up. Its rate is in calls a second. */
  static WarmProgram onLoopback(int callers, int requestBytes, int replyBytes) {
    var java = Programs.java(GrpcLoop.class, "nio", callers, requestBytes, replyBytes);
    return WarmProgram.start(new ProcessBuilder(java));
  }

  public static void main(String[] args) {
    Transport transport = NettyLoop.transport(args[0]);
    byte[] request = new byte[Integer.parseInt(args[2])];
    byte[] reply = new byte[Integer.parseInt(args[3])];
    var server = NettyLoop.serve(GrpcLoop.class, args, () -> listen(transport, reply));
    ManagedChannel channel =
        transport.grpcClient(server, InsecureChannelCredentials.create()).disableRetry().build();
    WarmProgram.serve(
        new Callers(
            Integer.parseInt(args[1]),
            _ -> {
              byte[] answer =
                  ClientCalls.blockingUnaryCall(channel, CALL, CallOptions.DEFAULT, request);
              if (answer.length != reply.length) {
                throw new IllegalStateException("a reply had " + answer.length + " bytes");
              }
            }));
  }

  private static int listen(Transport transport, byte[] reply) {
    try {
      return transport
          .grpcServer(new InetSocketAddress(Running.HOST, 0), InsecureServerCredentials.create())
          .addService(answering(reply))
          .directExecutor()
          .build()
          .start()
          .getPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static ServerServiceDefinition answering(byte[] reply) {
    return ServerServiceDefinition.builder(ByteMethods.SERVICE)
        .addMethod(
            CALL,
            ServerCalls.asyncUnaryCall(
                (_, replies) -> {
                  replies.onNext(reply);
                  replies.onCompleted();
                }))
        .build();
  }
}
