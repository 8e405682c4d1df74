package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connects a queue pair to its peer over one non-blocking socket.
 *
 * <ol>
 *   <li>If the link is idle, a poster writes a short request itself, which gives the lowest
 *       latency. All other work is left to the {@link SocketDriver}, so that what is posted
 *       meanwhile shares one system call.
 *   <li>Every frame carries two counts. The <em>acknowledgement</em> says how many of the peer's
 *       requests are done, and so completes them there. The <em>credit</em> says how many receives
 *       the peer may use. A message is sent only with credit.
 *   <li>If the peer needs a count and no frame is about to leave, one is sent with the counts
 *       alone. {@link AcknowledgementDelay} may hold it back briefly.
 *   <li>When a request fails, the last frames are sent by a {@link LingeringClose}. When the socket
 *       fails, the peer counts as lost.
 * </ol>
 */
final class TcpLink implements SoftLink, SocketDriver.Client {
  private static final Logger LOG = LoggerFactory.getLogger(TcpLink.class);
  private static final int WRITE_BUDGET = 1 << 20;
  private static final int ABORT_READS = 16;
  private static final int MAX_COMPLETIONS_BEFORE_WRITING = 2;

  /** This is a constant because making a lambda would fail when the heap is full. */
  private static final BiConsumer<SocketDriver, TcpLink> SUBMIT = SocketDriver::submit;

  private final ReliablePair pair;
  private final SocketChannel socket;
  private final SocketDriver driver;
  private final LinkFrameWriter writer;
  private final LinkFrameReader reader;
  private final OwnRequests own;
  private final PeerRequests peer;
  private final ReentrantLock lock = new ReentrantLock();
  private final AtomicBoolean submitted = new AtomicBoolean();
  private final AcknowledgementDelay delay = new AcknowledgementDelay();

  private @Nullable SelectionKey key;
  private volatile boolean idle = true;
  private boolean socketFull;

  /** Whether a write has failed. What the peer sent before it went must still be read. */
  private boolean outputBroken;

  private boolean ended;
  private boolean repliesFirst;
  private boolean hadInFlight;

  /** Whether the latest requests came in a burst, with more than one in flight at once. */
  private boolean bursty;

  /** Whether the driver will call again within a tick, so that new credit need not wake it. */
  private volatile boolean revisitDue;

  private TcpLink(
      ReliablePair pair, SocketChannel socket, SocketDriver driver, int readDepth, boolean shares) {
    this.pair = pair;
    this.socket = socket;
    this.driver = driver;
    StagingBuffer.Pool pool = pair.domain.device.staging;
    writer = new LinkFrameWriter(pool);
    own = new OwnRequests(pair, writer, readDepth, shares, this::submit);
    peer = new PeerRequests(pair, writer);
    reader = new LinkFrameReader(pool, own, peer);
  }

  /** Takes over a socket whose hello has been accepted. */
  static void start(ReliablePair pair, SocketChannel socket, int readDepth, boolean peerShares) {
    try {
      TcpLink link;
      // The monitor keeps the queue pair from closing, and so keeps its completion channel open.
      synchronized (pair) {
        if (!pair.isWaiting()) {
          Sockets.close(socket);
          return;
        }
        Sockets.fitToPath(socket);
        link = new TcpLink(pair, socket, Sockets.open(pair.channel::driver), readDepth, peerShares);
        link.attach();
      }
      link.submit();
    } catch (RdmaException | OutOfMemoryError e) {
      Shortage.awaitHeap();
      pair.failForShortage(e instanceof RdmaException known ? known : Shortage.explain(e));
      Sockets.close(socket);
    } catch (IOException e) {
      LOG.warn("The software device cannot serve a connection: {}", e.toString());
      Sockets.close(socket);
      pair.giveUp();
    }
  }

  private void attach() throws IOException {
    // This breaks the lock order, which is safe because no other thread knows the new link yet.
    lock.lock();
    try {
      key = driver.register(socket, this);
      pair.attach(this);
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void sendsPosted(ReliablePair poster) {
    if (own.blocked) {
      return;
    }
    if (idle && Shortage.hasHeap() && lock.tryLock()) {
      work(false, false);
    } else {
      submit();
    }
  }

  @Override
  public void receivesPosted(ReliablePair poster) {
    if (peer.peerNeedsCredit && !revisitDue) {
      submit();
    }
  }

  private void submit() {
    if (!submitted.get() && !submitted.getAndSet(true)) {
      Shortage.persist(SUBMIT, driver, this);
    }
  }

  @Override
  public void serve(int readyOps) {
    Shortage.awaitHeap(); // a frame that is cut short by a full heap costs the connection
    if (readyOps == SocketDriver.SUBMITTED) {
      submitted.set(false);
    }
    if (readyOps != SocketDriver.REVISITED) {
      lock.lock();
    } else if (lock.tryLock()) {
      revisitDue = false;
    } else {
      // A poster is probably writing a request that will carry the acknowledgement, so do not wait
      // for it.
      driver.revisit(this);
      return;
    }
    if (socketFull && (readyOps & SelectionKey.OP_WRITE) != 0) {
      watchForRoom(false);
    }
    work((readyOps & SelectionKey.OP_READ) != 0, true);
  }

  /** Reads and writes, and releases the lock. */
  private void work(boolean readable, boolean isDriver) {
    try {
      if (readable && !ended && read() > MAX_COMPLETIONS_BEFORE_WRITING) {
        // Write in the next round. The poller finishes these futures first, so the requests that
        // their threads post can share that write.
        submit();
      } else if (!ended) {
        write(isDriver);
      }
    } catch (LinkFailure e) {
      fail(e);
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      lose(e);
    } finally {
      lock.unlock();
    }
  }

  /** Reads the socket, and returns about how many completions that caused. */
  private int read() throws IOException, LinkFailure {
    int retired = pair.sends.retired();
    int taken = pair.responder.taken();
    reader.read(socket);
    if (reader.expectsLong()) {
      driver.noteStreaming();
    }
    if (pair.responder.taken() != taken) {
      delay.onMessages(pair.responder.taken() - taken, own.issued());
      if (delay.isWaiting()) {
        driver.expectAnswer();
      }
    }
    return pair.responder.taken() - taken + pair.sends.retired() - retired;
  }

  private void write(boolean isDriver) throws LinkFailure {
    own.unblock();
    boolean more = !socketFull && !outputBroken;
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
    if (!socketFull && !outputBroken) {
      peer.count();
      if (!writer.isEmpty() || own.hasWork() || peer.hasWork()) {
        submit();
      } else if (owesCounts()) {
        if (!isDriver || !delay.isWaiting()) {
          submit();
        } else if (!revisitDue) {
          revisitDue = true;
          driver.revisit(this);
        }
      }
    }
  }

  /**
   * Decides whether the next poster may write by itself. After a burst it may not, since more
   * requests will probably follow and can share the system call.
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

  private long flush() throws LinkFailure {
    try {
      return writer.flush(socket);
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
      LOG.trace("The connection is already down", e);
    }
  }

  private void watchForRoom(boolean full) {
    socketFull = full;
    if (!ended) {
      requireNonNull(key).interestOps(SelectionKey.OP_READ | (full ? SelectionKey.OP_WRITE : 0));
    }
  }

  @Override
  public void unpinForClose(SoftRegion region) {
    lock.lock();
    try {
      writer.unpinForClose(region);
    } catch (IllegalStateException | InternalError e) {
      fail(LinkFailure.ofOwnRequest(Status.LOCAL_OPERATION));
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void abort(ReliablePair aborted) {
    lock.lock();
    try {
      // Answers that have arrived count, even if the driver has not seen them yet.
      for (int i = 0; !ended && own.inFlight() > 0 && i < ABORT_READS; i++) {
        if (!reader.read(socket)) {
          break;
        }
      }
      fail(LinkFailure.ofOwnRequest(Status.FLUSHED));
    } catch (LinkFailure e) {
      fail(e);
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      lose(e);
    } finally {
      lock.unlock();
    }
  }

  private void fail(LinkFailure cause) {
    if (ended) {
      return;
    }
    ByteBuffer finalFrames = finalFrames(cause.remoteStatus);
    end();
    try {
      LingeringClose.start(pair.domain.device.loop, socket, finalFrames);
    } finally {
      pair.fail(cause.localStatus);
    }
  }

  private ByteBuffer finalFrames(int status) {
    try {
      if (!outputBroken) {
        ByteBuffer out = writer.unwritten(PeerRequests.FINAL_FRAMES_BYTES);
        peer.putFinalFrames(out, status);
        return out.flip();
      }
    } catch (IllegalStateException | InternalError e) {
      LOG.debug("A frame cannot be finished, since its arena is closed or its file cut short", e);
    }
    return ByteBuffer.allocate(0);
  }

  private void lose(Throwable cause) {
    Shortage.awaitHeap();
    boolean ranOut = Shortage.isOutOfMemory(cause);
    if (ranOut) {
      pair.failForShortage(Shortage.explain(cause));
    } else if (!(cause instanceof IOException)) {
      LOG.error("The software device dropped a connection after an internal error", cause);
    } else if (cause instanceof ProtocolException) {
      LOG.warn("The software device dropped the connection {}: {}", socket, cause.getMessage());
    }
    if (!ended) {
      Sockets.close(socket);
      end();
      if (ranOut) {
        pair.fail(Status.FLUSHED);
      } else {
        pair.losePeer();
      }
    }
  }

  private void end() {
    ended = true;
    writer.discard();
    driver.deregister(requireNonNull(key));
  }
}
