package io.rdmaasync.tools.interop;

import static io.rdmaasync.tools.testing.Running.HOST;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.Device;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.MemorySlice;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A datagram pingpong peer that speaks as the C tool or its Go port does, one step at a time. */
final class ScriptedPingPong implements AutoCloseable {
  enum Form {
    C("\0"),
    GO("");

    private final String ending;

    Form(String ending) {
      this.ending = ending;
    }
  }

  private final Form form;
  private final Device device;
  private final DatagramQueuePair qp;
  private final MemorySlice receiveBuffer;
  private final ServerSocket listener;
  private DatagramQueuePair.AddressHandle peer;
  private CompletableFuture<DatagramQueuePair.Datagram> next;

  ScriptedPingPong(Form form, String deviceName) throws IOException {
    this.form = form;
    device = Device.open(deviceName);
    qp = device.createDatagramQueuePair(0x11111111);
    receiveBuffer = device.allocate(qp.mtu());
    next = qp.recv(receiveBuffer);
    listener = new ServerSocket(0, 1, InetAddress.getByName(HOST));
    listener.setSoTimeout(60_000);
  }

  int port() {
    return listener.getLocalPort();
  }

  void call(int port) throws IOException {
    try (var socket = new Socket(HOST, port)) {
      writeRecord(socket);
      readRecord(socket);
      socket.getOutputStream().write(("done" + form.ending).getBytes(US_ASCII));
      // The Go port closes with a byte unread, which resets the connection.
      socket.setSoLinger(form == Form.GO, 0);
    }
  }

  /** Returns the {@link System#nanoTime()} just before it closed the socket. */
  long answer() throws IOException {
    try (var socket = listener.accept()) {
      readRecord(socket);
      writeRecord(socket);
      String token = read(socket, 4 + form.ending.length());
      assertThat(token).isEqualTo(form == Form.GO ? "\0don" : "done\0");
      socket.setSoLinger(form == Form.GO, 0);
      return System.nanoTime();
    }
  }

  void send(byte[] message) {
    try (var sendBuffer = device.allocate(message.length)) {
      sendBuffer.segment().copyFrom(MemorySegment.ofArray(message));
      await(qp.send(sendBuffer, peer));
    }
  }

  byte[] receive() {
    byte[] message = receiveBuffer.segment().asSlice(0, await(next).length()).toArray(JAVA_BYTE);
    next = qp.recv(receiveBuffer);
    return message;
  }

  private void writeRecord(Socket socket) throws IOException {
    Endpoint own = qp.endpoint(socket.getLocalAddress());
    String gid = HexFormat.of().formatHex(own.gid().toBytes());
    String record = "%04x:%06x:a1b2c3:%s".formatted(own.lid(), own.queuePairNumber(), gid);
    socket.getOutputStream().write((record + form.ending).getBytes(US_ASCII));
  }

  private void readRecord(Socket socket) throws IOException {
    String record = read(socket, 51 + form.ending.length());
    assertThat(record).matches("[0-9a-f]{4}:[0-9a-f]{6}:[0-9a-f]{6}:[0-9a-f]{32}" + form.ending);
    var endpoint =
        Endpoint.of(
            HexFormat.fromHexDigits(record, 0, 4),
            Gid.fromBytes(HexFormat.of().parseHex(record, 19, 51)),
            HexFormat.fromHexDigits(record, 5, 11),
            0);
    qp.endpoint(socket.getLocalAddress());
    peer = await(qp.createAddressHandle(endpoint));
  }

  private static String read(Socket socket, int bytes) throws IOException {
    socket.setSoTimeout(60_000);
    return new String(socket.getInputStream().readNBytes(bytes), US_ASCII);
  }

  private static <T> T await(CompletableFuture<T> future) {
    return future.orTimeout(60, TimeUnit.SECONDS).join();
  }

  @Override
  public void close() throws IOException {
    device.close();
    listener.close();
  }
}
