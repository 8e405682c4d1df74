package io.rdmaasync.internal.soft;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.internal.memory.Registration;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * Connects a queue pair to its peer with frames on a {@link Wire}, which is a non-blocking socket
 * or rings in shared memory beside one.
 *
 * <ol>
 *   <li>If the link is idle, a poster writes a short request itself, which gives the lowest
 *       latency. All other work is left to the {@link SocketDriver}, so that what is posted
 *       meanwhile shares one write.
 *   <li>Every frame carries two counts. The <em>acknowledgement</em> says how many of the peer's
 *       requests are done, and so completes them there. The <em>credit</em> says how many receives
 *       the peer may use. A message is sent only with credit.
 *   <li>If the peer needs a count and no frame is about to leave, one is sent with the counts
 *       alone. {@link AcknowledgementDelay} may hold it back briefly.
 *   <li>When a request fails, the last frames are sent by a {@link LingeringClose}. When the socket
 *       fails, the peer counts as lost. When anything else is thrown, a frame may be half done, so
 *       no further byte is read or written.
 * </ol>
 */
final class FramedLink implements SoftLink, SocketDriver.Client {

  private static final int WRITE_BUDGET = 1 << 20;
  private static final int POSTS_IN_A_RECORD = 8;
  private static final int ABORT_READS = 16;
  private static final int MAX_COMPLETIONS_BEFORE_WRITING = 2;

  private final ReliablePair pair;
  private final SocketChannel socket;
  private final Wire wire;

  /**
   * Whether a write costs no system call, so that it is better to keep the peer busy than to
   * gather.
   */
  private final boolean inMemory;

  private final SocketDriver driver;
  private final SocketDriver.Registration registration;

  /** The loop is kept running for the {@link LingeringClose}. */
  private final SharedLoop loop;

  private final LinkFrameWriter writer;
  private final LinkFrameReader reader;
  private final OwnRequests own;
  private final PeerRequests peer;
  private final SpinLock lock = new SpinLock();
  private final AcknowledgementDelay delay = new AcknowledgementDelay();

  private volatile boolean idle = true;
  private boolean wireFull;

  /** Whether a write has failed. What the peer sent before it went must still be read. */
  private boolean outputBroken;

  /** Whether the link has stopped for good. */
  private boolean ended;

  /** Whether the socket has been given up, which follows a little later after an error. */
  private boolean released;

  private boolean broken;

  private boolean repliesFirst;
  private boolean hadInFlight;

  /** Whether the latest requests came in a burst, with more than one in flight at once. */
  private boolean bursty;

  /** Whether the driver will call again within a tick, so that new credit need not wake it. */
  private volatile boolean revisitDue;

  private FramedLink(
      ReliablePair pair,
      SocketChannel socket,
      @Nullable RingFiles files,
      SocketDriver driver,
      SharedLoop loop,
      int readDepth,
      boolean shares) {
    this.pair = pair;
    this.socket = socket;
    this.driver = driver;
    this.loop = loop;
    registration = driver.new Registration(socket, this);
    StagingBuffer.Pool pool = pair.domain.device.staging;
    inMemory = files != null;
    if (files == null) {
      wire = new SocketWire(socket);
    } else {
      var rings = new RingWire(socket, files, pool, registration::submit);
      registration.alsoWatch(rings);
      wire = rings;
    }
    writer = new LinkFrameWriter(pool);
    own = new OwnRequests(pair, writer, readDepth, shares, registration::submit);
    peer = new PeerRequests(pair, writer);
    reader = new LinkFrameReader(pool, own, peer);
  }

  /**
   * Takes over a socket whose hello has been accepted, and which the loop watches no more. It uses
   * shared memory if it is given files.
   */
  static void start(
      ReliablePair pair,
      SocketChannel socket,
      @Nullable RingFiles files,
      SharedLoop loop,
      int readDepth,
      boolean peerShares) {
    try {
      Sockets.fitToPath(socket);
      SocketDriver driver = pair.channel.driver();
      if (driver != null) {
        var link = new FramedLink(pair, socket, files, driver, loop, readDepth, peerShares);
        loop.retain();
        if (files != null) {
          pair.path = ConnectionInfo.Path.SHARED_MEMORY;
        }
        if (pair.attach(link)) {
          link.registration.submit();
          return;
        }
        loop.release();
      }
    } catch (IOException e) {
      Sockets.warn("The software device cannot serve a connection: " + e);
      pair.giveUp();
    } catch (RuntimeException | Error e) {
      pair.breakFor(e);
    }
    Sockets.close(socket);
    if (files != null) {
      LibraryThreads.release().execute(files::close);
    }
  }

  @Override
  public void sendsPosted(ReliablePair poster) {
    if (own.blocked) {
      return;
    }
    if ((idle || hasRecordReady()) && Shortage.hasHeap() && lock.tryHold()) {
      work(0, false);
    } else {
      registration.submit();
    }
  }

  /**
   * A poster that also polls would send nothing until it next waits, and the peer would idle. Any
   * other leaves the writing to the thread that polls, and the link's cache lines with it.
   */
  private boolean hasRecordReady() {
    return inMemory && driver.isPolledByCurrentThread() && own.unissued() >= POSTS_IN_A_RECORD;
  }

  @Override
  public void receivesPosted(ReliablePair poster) {
    if (peer.peerNeedsCredit && !revisitDue) {
      registration.submit();
    }
  }

  @Override
  public void serve(int readyOps) {
    if (readyOps != SocketDriver.REVISITED) {
      lock.hold();
    } else if (lock.tryHold()) {
      revisitDue = false;
    } else {
      // A poster is probably writing a request that will carry the acknowledgement, so do not wait
      // for it.
      registration.revisit();
      return;
    }
    work(readyOps, true);
  }

  /** Reads and writes, and releases the lock. */
  private void work(int readyOps, boolean isDriver) {
    try {
      if (!ended) {
        transfer(readyOps, isDriver);
      }
    } catch (RuntimeException | Error e) {
      breakFor(e);
    } finally {
      lock.close();
    }
  }

  private void transfer(int readyOps, boolean isDriver) {
    try {
      if (readyOps == SelectionKey.OP_READ) {
        wire.noteSocketReadable();
      } else if (readyOps == SocketDriver.SUBMITTED) {
        wire.maintain();
      } else if (readyOps == SocketDriver.REVISITED) {
        delay.checkTime();
      }
      if (wireFull && (readyOps & SelectionKey.OP_WRITE) != 0) {
        watchForRoom(false);
      }
      if ((readyOps & SelectionKey.OP_READ) != 0
          && read() > MAX_COMPLETIONS_BEFORE_WRITING
          && !inMemory) {
        // Write in the next round. The poller finishes these futures first, so the requests that
        // their threads post can share that write.
        registration.submit();
      } else {
        write(isDriver);
      }
    } catch (LinkFailure e) {
      fail(e);
    } catch (IOException e) {
      lose(e);
    }
  }

  /** Reads the wire, and returns about how many completions that caused. */
  private int read() throws IOException, LinkFailure {
    int retired = pair.sends.retired();
    int taken = pair.responder.taken();
    reader.read(wire);
    if (reader.expectsLong()) {
      driver.noteStreaming();
    }
    if (pair.responder.taken() != taken) {
      delay.onMessages(pair.responder.taken() - taken, own.issued());
    }
    return pair.responder.taken() - taken + pair.sends.retired() - retired;
  }

  private void write(boolean isDriver) throws ProtocolException, LinkFailure {
    own.unblock();
    boolean more = !wireFull && !outputBroken;
    for (long budget = isDriver ? WRITE_BUDGET : 1; more && budget > 0; ) {
      gather(isDriver);
      if (writer.isEmpty()) {
        break;
      }
      budget -= flush() + LinkFrameWriter.COPIED_BYTES;
      if (!writer.isEmpty() && isDriver) {
        watchForRoom(true);
        driver.noteStreaming();
      }
      more = writer.isEmpty() && !outputBroken && (own.hasWork() || peer.hasWork());
    }
    updateIdle();
    if (!wireFull && !outputBroken) {
      peer.count();
      if (!writer.isEmpty() || own.hasWork() || peer.hasWork()) {
        registration.submit();
      } else if (owesCounts()) {
        if (!isDriver || !delay.isWaiting()) {
          registration.submit();
        } else if (!revisitDue) {
          revisitDue = true;
          registration.revisit();
        }
      }
    }
  }

  /**
   * Decides whether the next poster may write by itself. After a burst it may not, since more
   * requests will probably follow and can share the write.
   */
  private void updateIdle() {
    int inFlight = own.inFlight();
    if (inFlight > 0) {
      bursty = inFlight > 1 || (bursty && hadInFlight);
    }
    hadInFlight = inFlight > 0;
    idle = !hadInFlight && !bursty && writer.isEmpty() && !peer.hasWork();
  }

  private void gather(boolean isDriver) throws LinkFailure {
    if (!writer.hasRoom()) {
      return;
    }
    peer.count();
    if (isDriver) {
      // Replies and requests take turns to go first, so that neither starves the other.
      repliesFirst = !repliesFirst;
      if (repliesFirst) {
        peer.answer();
      }
      own.issue(Long.MAX_VALUE);
      peer.answer();
    } else {
      own.issue(LinkFrameWriter.COPIED_BYTES);
    }
    if (!writer.isEmpty()) {
      delay.onCarried();
    }
    if (isDriver && writer.hasRoom() && owesCounts() && !delay.isWaiting()) {
      writer.begin(LinkFrame.COUNTS, 0);
    }
  }

  private boolean owesCounts() {
    return writer.owesAcknowledgement() || peer.owesCredit();
  }

  private long flush() throws ProtocolException, LinkFailure {
    try {
      return writer.flush(wire);
    } catch (ProtocolException e) {
      throw e;
    } catch (IOException e) {
      // If the socket broke, the reader soon sees the end of the stream. If only the memory could
      // not be read, the shutdown makes the peer close its end.
      outputBroken = true;
      writer.discard();
      shutDownOutput();
      return 0;
    } catch (IllegalStateException e) {
      outputBroken = true;
      throw LinkFailure.ofOwnRequest(Status.LOCAL_OPERATION);
    }
  }

  private void shutDownOutput() {
    try {
      socket.shutdownOutput();
    } catch (IOException e) {
      // The connection is already down.
    }
  }

  private void watchForRoom(boolean full) {
    wireFull = full;
    registration.watchForRoom(full);
  }

  @Override
  public void unpinForClose(SoftRegion region) {
    try (var _ = lock.hold()) {
      try {
        writer.unpinForClose(region);
      } catch (IllegalStateException | InternalError e) {
        fail(LinkFailure.ofOwnRequest(Status.LOCAL_OPERATION));
      }
    } catch (RuntimeException | Error e) {
      breakFor(e);
    }
  }

  @Override
  public void abort(ReliablePair aborted) {
    lock.hold();
    try {
      // Answers that have arrived count, even if the driver has not seen them yet.
      wire.noteSocketReadable();
      for (int i = 0; !ended && own.inFlight() > 0 && i < ABORT_READS; i++) {
        if (!reader.read(wire)) {
          break;
        }
      }
      fail(LinkFailure.ofOwnRequest(Status.FLUSHED));
    } catch (LinkFailure e) {
      fail(e);
    } catch (IOException e) {
      lose(e);
    } catch (RuntimeException | Error e) {
      breakFor(e);
    } finally {
      try (lock) {
        release(this::closeNow);
      }
    }
  }

  @Override
  public void breakFor(Throwable error) {
    try (var _ = lock.hold()) {
      ended = true;
      if (!broken) {
        broken = true;
        pair.breakFor(error);
      }
    }
  }

  private void fail(LinkFailure cause) {
    if (!ended) {
      ByteBuffer last = wire.lastBytes(finalFrames(cause.remoteStatus));
      release(pair.domain.device.closes.start(loop, socket, last));
      pair.fail(cause.localStatus);
    }
  }

  private ByteBuffer finalFrames(int status) {
    try {
      if (!outputBroken) {
        ByteBuffer out = writer.unwritten(PeerRequests.FINAL_FRAMES_BYTES);
        MappingFaults.check();
        peer.putFinalFrames(out, status);
        return out.flip();
      }
    } catch (IllegalStateException | InternalError e) {
      Sockets.debug(
          "A frame cannot be finished, since its arena is closed or its file cut short", e);
    }
    return ByteBuffer.allocate(0);
  }

  private void lose(IOException cause) {
    if (cause instanceof ProtocolException) {
      Sockets.warn(
          "The software device dropped the connection " + socket + ": " + cause.getMessage());
    }
    release(this::closeNow);
    pair.losePeer();
  }

  /** Stops the link, and has the driver hand the socket to a task that closes it. */
  private void release(Runnable close) {
    ended = true;
    if (!released) {
      released = true;
      registration.end(
          () -> {
            wire.release();
            close.run();
          });
      writer.discard();
    }
  }

  private void closeNow() {
    Sockets.close(socket);
    loop.release();
  }
}
