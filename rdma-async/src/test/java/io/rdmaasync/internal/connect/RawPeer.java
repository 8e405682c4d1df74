package io.rdmaasync.internal.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.conformance.Await;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.time.Duration;

/** A plain socket that plays a peer, well or badly. */
final class RawPeer implements AutoCloseable {
  private final Socket socket;
  private final DataInputStream in;
  private boolean magicRead;

  private RawPeer(Socket socket) throws IOException {
    this.socket = socket;
    socket.setSoTimeout((int) Await.PATIENCE.toMillis());
    socket.setTcpNoDelay(true);
    in = new DataInputStream(socket.getInputStream());
  }

  static RawPeer to(InetSocketAddress address) throws IOException {
    return new RawPeer(new Socket(address.getAddress(), address.getPort()));
  }

  static RawPeer from(ServerSocket listener) throws IOException {
    return new RawPeer(listener.accept());
  }

  static ServerSocket listen(InetAddress address) throws IOException {
    var listener = new ServerSocket(0, 50, address);
    listener.setSoTimeout((int) Await.PATIENCE.toMillis());
    return listener;
  }

  static InetSocketAddress addressOf(ServerSocket listener) {
    return (InetSocketAddress) listener.getLocalSocketAddress();
  }

  /** Returns a well-formed hello, for a peer that is refused before its endpoint is used. */
  static HandshakeFrame.Hello hello(LinkLayer linkLayer) {
    var endpoint = Endpoint.of(0, Gid.of(InetAddress.getLoopbackAddress()), 17, 5);
    return new HandshakeFrame.Hello(
        linkLayer,
        false,
        false,
        Duration.ofSeconds(10),
        endpoint,
        new byte[] {1, 2},
        new byte[] {3});
  }

  void send(byte[] bytes) throws IOException {
    socket.getOutputStream().write(bytes);
  }

  byte[] read(int count) throws IOException {
    byte[] bytes = new byte[count];
    in.readFully(bytes);
    return bytes;
  }

  /** Returns the bytes of the next frame, with the magic if it is the first. */
  byte[] readFrame() throws IOException {
    byte[] head =
        read((magicRead ? 0 : HandshakeFrame.MAGIC.length()) + HandshakeFrame.HEADER_BYTES);
    magicRead = true;
    byte[] body = read(ByteBuffer.wrap(head).getChar(head.length - 2));
    return ByteBuffer.allocate(head.length + body.length).put(head).put(body).array();
  }

  /** Waits for the other end to close, and returns what it sent. */
  String readToEnd() throws IOException {
    var bytes = new ByteArrayOutputStream();
    try {
      in.transferTo(bytes);
    } catch (SocketException reset) {
      // A reset is an end too.
    }
    return bytes.toString(ISO_8859_1);
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
