package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Status;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketOption;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * The test plays the peer on a plain socket: a stranger, or one that stalls or breaks the rules.
 */
class WireTest extends TwoNodes {
  private final List<Socket> sockets = new ArrayList<>();
  private Address connector;
  private Address acceptor;

  @BeforeEach
  void listen() {
    open(Node.Way.TCP);
    a = left.pair();
    b = right.pair();
    connector = Node.bind(a, Rendezvous.Role.CONNECTOR, null);
    acceptor = Node.bind(b, Rendezvous.Role.ACCEPTOR, connector);
    b.connect(Node.route(connector));
  }

  @AfterEach
  void closeSockets() {
    sockets.forEach(Sockets::close);
  }

  private Socket call() throws IOException {
    var socket = new Socket(InetAddress.getLoopbackAddress(), acceptor.lid());
    socket.setSoTimeout(20_000);
    sockets.add(socket);
    return socket;
  }

  private Socket greet(byte[] token, byte answer) throws IOException {
    Socket socket = call();
    var source = new Address(0, connector.gid(), connector.queuePairNumber(), token);
    socket.getOutputStream().write(new LinkHello(false, null, b.number(), source).encode().array());
    assertThat(socket.getInputStream().read()).isEqualTo(answer);
    return socket;
  }

  private Socket join() throws IOException {
    return greet(Arrays.copyOfRange(acceptor.ticket(), 2, 18), LinkHello.WELCOME);
  }

  private static byte[] request(Opcode opcode, Node.Memory remote, int payloadBytes) {
    var request = new WorkRequest();
    request.opcode = opcode;
    request.length = remote.bytes().byteSize();
    request.remoteAddress = remote.bytes().address();
    request.remoteKey = remote.region().remoteKey();
    ByteBuffer out = ByteBuffer.allocate(LinkFrame.MAX_HEADER_BYTES);
    LinkFrame.putCommon(out, LinkFrame.typeOf(opcode), payloadBytes, 0, 0);
    LinkFrame.putRequest(out, request);
    return Arrays.copyOf(out.array(), out.position());
  }

  private void assertRealClientGetsIn() {
    a.connect(Node.route(acceptor));
    Node.post(a, 1, Opcode.WRITE, null);
    left.expect(1);
  }

  private void assertLinkEnds() {
    Node.send(b, 1);
    right.expect(1, Status.RETRIES_EXCEEDED);
  }

  @Test
  void onlyTheAcceptorListensAndOnlyUntilItsPeerIsIn() throws InterruptedException {
    assertThat(connector.lid()).isZero();
    assertRealClientGetsIn();
    assertThatThrownBy(
            () -> {
              for (int i = 0; i < 500; i++) {
                call().close();
                Thread.sleep(10);
              }
            })
        .isInstanceOf(SocketException.class);
  }

  @Test
  void wrongTokenCostsNoQueuePair() throws IOException {
    assertThat(greet(new byte[16], LinkHello.REFUSED).getInputStream().read()).isEqualTo(-1);
    byte[] nearly = Arrays.copyOfRange(acceptor.ticket(), 2, 18);
    nearly[15] ^= 1;
    greet(nearly, LinkHello.REFUSED);
    call().getOutputStream().write(new byte[1000]);
    assertRealClientGetsIn();
  }

  @Test
  void aHelloOfAnotherVersionIsRefusedAsSuch() throws IOException {
    Socket other = call();
    other.getOutputStream().write(new byte[] {'R', 'A', 'S', 'D', 9});
    assertThat(other.getInputStream().read()).isEqualTo(LinkHello.OTHER_VERSION);
    assertRealClientGetsIn();
  }

  @Test
  void silentCallersMakeRoom() throws IOException {
    Socket oldest = call();
    for (int i = 0; i < LinkListeners.MAX_PENDING_PEERS; i++) {
      call();
    }
    oldest.setSoTimeout((int) LinkListeners.HELLO_TIME.toMillis() - 1000);
    assertThat(oldest.getInputStream().read()).isEqualTo(-1);
    assertRealClientGetsIn();
  }

  @Test
  void silentCallerIsDroppedInTime() throws IOException {
    assertThat(call().getInputStream().read()).isEqualTo(-1);
    assertRealClientGetsIn();
  }

  @Test
  void refusedDialFailsTheFirstSend() {
    right.close(b);
    a.connect(Node.route(acceptor));
    Node.post(a, 1, Opcode.WRITE, null);
    left.expect(1, Status.RETRIES_EXCEEDED);
  }

  @Test
  void foreignTicketIsRefusedByName() {
    var foreign = new Address(1, acceptor.gid(), 5, new byte[3]);
    assertThatThrownBy(() -> a.connect(Node.route(foreign))).hasMessageContaining("ticket");
  }

  @Test
  void oversizedFrameEndsTheLink() throws IOException {
    var target = right.memory(2 << 20, Access.REMOTE_WRITE);
    join().getOutputStream().write(request(Opcode.WRITE, target, LinkFrame.MAX_PAYLOAD_BYTES + 1));
    assertLinkEnds();
  }

  @Test
  void sendWithoutCreditEndsTheLink() throws IOException {
    join().getOutputStream().write(request(Opcode.SEND, right.memory(0), 0));
    assertLinkEnds();
  }

  @Test
  void peerThatDoesNotReadCannotQueueRepliesWithoutLimit() throws IOException {
    byte[] read = request(Opcode.READ, right.memory(32 << 20, Access.REMOTE_READ), 0);
    ByteBuffer reads = ByteBuffer.allocate(read.length * 2 * SoftProvider.MAX_READ_DEPTH);
    while (reads.hasRemaining()) {
      reads.put(read);
    }
    join().getOutputStream().write(reads.array());
    assertLinkEnds();
  }

  @Test
  void regionClosesUnderAReplyToAStalledPeer() throws Exception {
    var source = right.memory(64 << 20, Access.REMOTE_READ);
    Socket peer = join();
    peer.getOutputStream().write(request(Opcode.READ, source, 0));
    Thread.sleep(200);
    source.region().close();
    source.bytes().fill((byte) -1);

    ByteBuffer in = ByteBuffer.wrap(peer.getInputStream().readAllBytes());
    var frame = new LinkFrame();
    while (frame.decode(in) && frame.type == LinkFrame.READ_REPLY) {
      int bytes = frame.payloadBytes;
      assertThat(in.slice(in.position(), bytes).mismatch(ByteBuffer.allocate(bytes))).isEqualTo(-1);
      in.position(in.position() + bytes);
    }
    assertThat(frame.type).isEqualTo(LinkFrame.ERROR);
    assertThat(frame.value).isEqualTo(Status.REMOTE_ACCESS);
  }

  @Test
  void arenaClosedUnderAHalfWrittenFrameIsAnErrorCompletion() throws Exception {
    Socket peer = join();
    try (Arena arena = Arena.ofShared()) {
      var source = right.register(arena.allocate(64 << 20));
      Node.post(b, 1, Opcode.WRITE, source, source);
      right.expectNothing();
      Thread.sleep(200);
    }
    peer.getInputStream().readAllBytes();
    right.expect(1, Status.LOCAL_OPERATION);
  }

  @Test
  void writeThatStallsHalfWayLandsNothingAfterItsRegionCloses() throws Exception {
    var target = right.memory(200_000, Access.REMOTE_WRITE);
    byte[] half = new byte[100_000];
    Arrays.fill(half, (byte) 1);
    Socket peer = join();
    peer.getOutputStream().write(request(Opcode.WRITE, target, 200_000));
    peer.getOutputStream().write(half);
    while (target.slice(99_999, 1).isZero()) {
      Thread.sleep(1);
    }
    target.region().close();
    peer.getOutputStream().write(half);
    assertThat(peer.getInputStream().read()).isEqualTo(LinkFrame.ERROR);
    assertThat(target.slice(100_000, 100_000).isZero()).isTrue();
  }

  @Test
  void lastEightBytesOfAWriteLandTogether() throws Exception {
    var target = right.memory(16, Access.REMOTE_WRITE);
    byte[] ones = new byte[16];
    Arrays.fill(ones, (byte) 1);
    Socket peer = join();
    peer.getOutputStream().write(request(Opcode.WRITE, target, 16));
    peer.getOutputStream().write(ones, 0, 15);
    while (target.slice(7, 1).isZero()) {
      Thread.sleep(1);
    }
    assertThat(target.slice(8, 8).isZero()).isTrue();
    peer.getOutputStream().write(1);
    assertThat(peer.getInputStream().read()).isEqualTo(LinkFrame.COUNTS);
    assertThat(target.bytes().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(ones);
  }

  @Test
  @DisabledOnOs(OS.WINDOWS) // where a mapped file cannot be cut
  void fileCutShortUnderAHalfWrittenFrameStillEndsInACompletion(@TempDir Path folder)
      throws Exception {
    join();
    try (var arena = Arena.ofShared();
        var file = new RandomAccessFile(folder.resolve("mapped").toFile(), "rw")) {
      var source =
          right.register(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 64 << 20, arena));
      Node.post(b, 1, Opcode.WRITE, source, source);
      right.expectNothing();
      Thread.sleep(200);

      file.setLength(0);
      b.abort();

      assertThat(right.next().status()).isNotEqualTo(Status.SUCCESS);
    }
  }

  @Test
  void aSocketIsProbedWhileItIsSilent() throws IOException {
    try (var socket = SocketChannel.open()) {
      Sockets.prepare(socket);
      assertThat(socket.getOption(StandardSocketOptions.SO_KEEPALIVE)).isTrue();
      for (SocketOption<?> option : socket.supportedOptions()) {
        if (option.name().equals("TCP_KEEPIDLE")) {
          assertThat(socket.getOption(option)).isEqualTo(10);
        }
      }
    }
  }
}
