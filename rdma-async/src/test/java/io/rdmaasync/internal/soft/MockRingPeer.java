package io.rdmaasync.internal.soft;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Gid;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.Rendezvous;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;

/** Plays the dialler of a link in shared memory, a step at a time, and keeps both files open. */
final class MockRingPeer implements AutoCloseable {
  final byte[] token = new byte[LinkHello.TOKEN_BYTES];
  final Path ownPath;
  final Path victimsPath;
  final Socket socket;
  FileChannel ownFile;
  FileChannel victimsFile;

  private final Arena arena = Arena.ofShared();
  private final byte[] victimsToken;
  private RingMemory own;
  private RingWriter writer;

  /** Connects the victim, as an acceptor would, and returns once it has welcomed the hello. */
  MockRingPeer(ProviderQueuePair victim, RingFolder folder) throws IOException {
    byte[] name = new byte[LinkHello.NAME_BYTES];
    SoftProvider.RANDOM.nextBytes(name);
    SoftProvider.RANDOM.nextBytes(token);
    ownPath = folder.file(name, true);
    victimsPath = folder.file(name, false);
    byte[] ticket = ByteBuffer.allocate(18).put((byte) 1).put((byte) 0).put(token).array();
    Gid loopback = Gid.of(InetAddress.getLoopbackAddress());
    var address = new Address(0, loopback, 0, ticket);
    Address accepting = Node.bind(victim, Rendezvous.Role.ACCEPTOR, address);
    victim.connect(Node.route(address));
    victimsToken = Arrays.copyOfRange(accepting.ticket(), 2, 18);

    socket = new Socket(InetAddress.getLoopbackAddress(), accepting.lid());
    socket.setSoTimeout(20_000);
    socket.setTcpNoDelay(true);
    var source = new Address(0, loopback, 0, victimsToken);
    socket
        .getOutputStream()
        .write(new LinkHello(false, name, victim.number(), source).encode().array());
    assertThat(hear()).isEqualTo(LinkHello.WELCOME | LinkHello.TRY_RINGS);
  }

  int hear() throws IOException {
    return socket.getInputStream().read();
  }

  void say(int code) throws IOException {
    socket.getOutputStream().write(code);
  }

  /** Returns once both files exist. */
  MockRingPeer createFile() throws IOException {
    ownFile = RingFile.create(ownPath);
    own = RingFile.mapOwn(ownFile, token, arena);
    assertThat(hear()).isEqualTo(RingSetup.YES);
    return this;
  }

  /** Takes the remaining steps. */
  MockRingPeer join() throws IOException {
    victimsFile = FileChannel.open(victimsPath, READ, WRITE);
    RingMemory victims = RingFile.mapPeers(victimsPath, ownPath, victimsToken, arena);
    writer = new RingWriter(own, victims, new Doorbell(own, victims, () -> {}));
    say(RingSetup.YES);
    assertThat(hear()).isEqualTo(RingSetup.YES);
    say(RingSetup.YES);
    return this;
  }

  /** Maps all that is allocated of either file, for writing. */
  MemorySegment map(FileChannel file) throws IOException {
    return file.map(FileChannel.MapMode.READ_WRITE, 0, RingMemory.LARGE_START, arena);
  }

  RingMemory memory() {
    return own;
  }

  /** Writes what fits into the ring, and does not ring. */
  void write(ByteBuffer frames) throws IOException {
    writer.write(frames, Wire.NOTHING);
  }

  void switchRings(boolean toLarge) throws IOException {
    writer.use(toLarge);
  }

  @Override
  public void close() {
    Sockets.close(socket);
    Sockets.close(ownFile);
    Sockets.close(victimsFile);
    arena.close();
  }
}
