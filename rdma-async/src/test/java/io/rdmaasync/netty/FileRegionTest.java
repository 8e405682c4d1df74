package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.rdmaasync.conformance.Await.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.ChannelFuture;
import io.netty.channel.DefaultFileRegion;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.internal.frames.StreamTail;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Regions of the kinds that frameworks make: a header, a file and a trailer in one. */
class FileRegionTest extends Rig {
  private static final int HEADER_BYTES = 21;

  @TempDir Path folder;

  @Override
  Loops openLoops() {
    return Loops.nio("tcp");
  }

  /** It takes the first and the last of its bytes from memory, and those between from a file. */
  private final class Chunk extends DefaultFileRegion {
    private final byte[] bytes;
    private final FileChannel file;
    private final int fileEnd;
    private final long giveUp = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
    private int at;
    volatile long throughTheHeap;
    volatile WritableByteChannel lastTarget;

    Chunk(byte[] bytes, int fileBytes) throws IOException {
      this(bytes, FileChannel.open(Files.write(folder.resolve("chunk"), bytes)), fileBytes);
    }

    private Chunk(byte[] bytes, FileChannel file, int fileBytes) {
      super(file, 0, bytes.length);
      this.bytes = bytes;
      this.file = file;
      fileEnd = HEADER_BYTES + fileBytes;
    }

    @Override
    public long transferred() {
      return at;
    }

    @Override
    @SuppressWarnings("NonAtomicVolatileUpdate") // only the loop writes
    public long transferTo(WritableByteChannel target, long position) throws IOException {
      lastTarget = target;
      int start = at;
      if (at < HEADER_BYTES) {
        at += target.write(ByteBuffer.wrap(bytes, at, HEADER_BYTES - at));
      }
      if (at >= HEADER_BYTES && at < fileEnd) {
        int count = (int) file.transferTo(at, fileEnd - at, target);
        throughTheHeap += target instanceof Pipe.SinkChannel ? 0 : count;
        at += count;
      }
      // The trailer is tried until it has gone.
      while (at >= fileEnd && at < bytes.length) {
        if (System.nanoTime() > giveUp) {
          throw new IOException("the target takes nothing");
        }
        at += target.write(ByteBuffer.wrap(bytes, at, Math.min(bytes.length - at, 100_000)));
      }
      return (long) at - start;
    }
  }

  private void assertArrives(ChannelFuture written, Peer server, byte[] bytes) {
    await(written);
    await(client.channel().close());
    DeliveryCases.assertReadsToCleanEnd(server, bytes);
  }

  @Test
  void aFileInACustomRegionSkipsTheHeapAndLeavesNoPipeOpen() throws IOException {
    Peer server = connect();
    byte[] bytes = Bytes.pattern(1, 1_000_003);
    var chunk = new Chunk(bytes, bytes.length - HEADER_BYTES);

    assertArrives(client.channel().writeAndFlush(chunk), server, bytes);

    assertThat(chunk.throughTheHeap).isZero();
    assertThat(chunk.lastTarget.isOpen()).isFalse();
  }

  @Test
  void aRegionThatRetriesFinishesThoughNobodyReadsMeanwhile() throws IOException {
    Peer server = connect(loops.client(), bind(idle(loops.server())));
    byte[] bytes = Bytes.pattern(2, 1 << 20);

    assertArrives(client.channel().writeAndFlush(new Chunk(bytes, 0)), server, bytes);
  }

  @Test
  void aRegionThatRetriesForMoreThanTheHeapMayKeepFinishesAsThePeerReads() throws IOException {
    Peer server = connect();
    byte[] bytes = Bytes.pattern(3, StreamTail.MAX_BYTES + (8 << 20));

    assertArrives(client.channel().writeAndFlush(new Chunk(bytes, 0)), server, bytes);
  }

  @Test
  void aRegionThatBeginsToRetryAfterItsFileFinishes() throws IOException {
    Peer server = connect();
    byte[] bytes = Bytes.pattern(4, 1_500_000);

    assertArrives(client.channel().writeAndFlush(new Chunk(bytes, 300_000)), server, bytes);
  }

  @Test
  void aCloseInTheMiddleOfAFileDeliversAllOfIt() throws IOException {
    Peer server = connect(loops.client(), bind(idle(loops.server())));
    byte[] bytes = Bytes.pattern(5, 3_000_000);
    var chunk = new Chunk(bytes, bytes.length - HEADER_BYTES);

    var written = client.channel().writeAndFlush(chunk);
    await(client.channel().close());

    assertArrives(written, server, bytes);
  }

  @Test
  void aResetInTheMiddleOfAFileFailsItsWriteAndClosesItsPipe() throws IOException {
    connect(loops.client().option(SO_LINGER, 0), bind(idle(loops.server())));
    byte[] bytes = new byte[12 << 20];
    var chunk = new Chunk(bytes, bytes.length - HEADER_BYTES);

    var written = client.channel().writeAndFlush(chunk);
    Await.until("the file is under way", () -> chunk.lastTarget instanceof Pipe.SinkChannel);
    await(client.channel().close());

    assertThat(causeOf(written)).isInstanceOf(ClosedChannelException.class);
    assertThat(chunk.lastTarget.isOpen()).isFalse();
  }
}
