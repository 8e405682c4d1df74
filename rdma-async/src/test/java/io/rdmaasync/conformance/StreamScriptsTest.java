package io.rdmaasync.conformance;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.SocketScript.Outcome;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;

/** Runs each {@link SocketScript} on the JDK's sockets and on byte streams. */
class StreamScriptsTest {
  private record Blocking(InputStream in, OutputStream out, Streams.Step halfClose)
      implements SocketScript.End {
    static Blocking of(Socket socket) throws IOException {
      return new Blocking(
          socket.getInputStream(), socket.getOutputStream(), socket::shutdownOutput);
    }

    static Blocking of(ByteStream stream) {
      return new Blocking(stream.inputStream(), stream.outputStream(), stream::shutdownOutput);
    }

    @Override
    public void write(byte[] bytes, boolean waits) throws IOException {
      out.write(bytes);
    }

    @Override
    public byte[] read(int wanted) throws IOException {
      byte[] bytes = new byte[wanted];
      int count = in.read(bytes);
      return count < 0 ? null : Arrays.copyOf(bytes, count);
    }

    @Override
    public void shutdownOutput() throws IOException {
      halfClose.run();
    }

    @Override
    public void close() throws IOException {
      out.close();
    }

    @Override
    public boolean closesOnInterrupt() {
      return true;
    }
  }

  @ConformanceTest
  void streamsDeliverAllThatSocketsDo(Fabric fabric) throws IOException {
    var options =
        ConnectionOptions.defaults().withQueuePair(Streams.options(StreamOptions.defaults()));
    var acceptor = fabric.bind(fabric.server(), options);
    var listener = fabric.own(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
    for (SocketScript script : SocketScript.some(fabric)) {
      var socket = fabric.own(new Socket(listener.getInetAddress(), listener.getLocalPort()));
      Outcome sockets = script.run(Blocking.of(socket), Blocking.of(fabric.own(listener.accept())));

      var streams = Streams.of(fabric.connect(fabric.client(), options, acceptor));
      Outcome ours = script.run(Blocking.of(streams.client()), Blocking.of(streams.server()));

      script.assertDeliversAsMuch(ours, sockets);
    }
  }
}
