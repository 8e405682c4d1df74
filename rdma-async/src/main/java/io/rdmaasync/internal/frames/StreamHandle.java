package io.rdmaasync.internal.frames;

import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.engine.ChannelFactory;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.StackRoom;
import io.rdmaasync.internal.runtime.Timeouts;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The blocking stream that users see. It waits wherever the {@link NonBlockingStream} would not.
 */
public final class StreamHandle implements ChannelFactory.Stream {
  private static final String NEVER_FAILS = "a stream's readiness never fails";

  /** What a TCP socket's send buffer grows to, and so takes from a thread that cannot wait. */
  private static final int SOCKET_BUFFER_BYTES = 4 << 20;

  /** An interrupt does to each kind of caller what it does on a socket. */
  enum Caller {
    /** An interrupt closes the stream. */
    CHANNEL,
    /** An interrupt closes the stream if the call must wait. */
    VIRTUAL_THREAD,
    /** An interrupt is ignored. */
    PLATFORM_THREAD;

    static Caller ofJavaIo() {
      return Thread.currentThread().isVirtual() ? VIRTUAL_THREAD : PLATFORM_THREAD;
    }
  }

  final CreditStream stream;

  private final QueuePair queuePair;
  private final Duration closeTimeout;
  private final ReentrantLock readLock = new ReentrantLock();
  private final ReentrantLock writeLock = new ReentrantLock();
  private final InputStream input = new StreamInput(this);
  private final OutputStream output = new StreamOutput(this);

  private volatile Duration readTimeout = Duration.ZERO;
  private volatile boolean closed;
  private final AtomicBoolean closeWasCalled = new AtomicBoolean();

  /** Opens the stream of a queue pair that is not connected yet. */
  public StreamHandle(ChannelFactory.Host host, StreamOptions options) {
    queuePair = host.visible();
    closeTimeout = options.closeTimeout();
    stream = CreditStream.open(host, options);
  }

  @Override
  public InputStream inputStream() {
    return input;
  }

  @Override
  public OutputStream outputStream() {
    return output;
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("the buffer to read into is read-only");
    }
    requireNoInterrupt();
    return readSome(target, Caller.CHANNEL);
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    requireNoInterrupt();
    return writeAll(source, Caller.CHANNEL);
  }

  int readSome(ByteBuffer target, Caller caller) throws IOException {
    StackRoom.forNestedCalls();
    requireOpen();
    if (!target.hasRemaining()) {
      return 0;
    }
    Duration timeout = readTimeout;
    long start = timeout.isZero() ? 0 : System.nanoTime();
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return readInTurn(target, timeout, start);
        } catch (InterruptedException _) {
          if (caller != Caller.PLATFORM_THREAD) {
            throw closeForInterrupt();
          }
          interrupted = true;
        }
      }
    } finally {
      restoreInterrupt(interrupted);
    }
  }

  private int readInTurn(ByteBuffer target, Duration timeout, long start)
      throws IOException, InterruptedException {
    try {
      if (!readLock.tryLock()
          && !readLock.tryLock(nanosLeft(timeout, start), TimeUnit.NANOSECONDS)) {
        throw new TimeoutException();
      }
      try {
        int count;
        while ((count = stream.read(target)) == 0) {
          await(stream.whenReadable(), nanosLeft(timeout, start));
        }
        return count;
      } finally {
        readLock.unlock();
      }
    } catch (TimeoutException _) {
      throw new SocketTimeoutException(
          "Read timed out after " + timeout.toMillis() + " ms [" + queuePair + "]");
    } catch (IOException e) {
      throw closed ? new AsynchronousCloseException() : e;
    }
  }

  int writeAll(ByteBuffer source, Caller caller) throws IOException {
    StackRoom.forNestedCalls();
    requireOpen();
    int count = source.remaining();
    try {
      if (caller == Caller.PLATFORM_THREAD) {
        writeLock.lock();
      } else if (!writeLock.tryLock()) {
        writeLock.lockInterruptibly();
      }
      try {
        writeInTurn(source, caller);
        if (Deliveries.isExiting()) {
          requireDelivered(CloseOutcome.await(stream.deliverBeforeExit()));
        }
        return count;
      } catch (Error e) {
        // The caller cannot know how much was taken, so a later write could leave a gap.
        stream.fail(Shortage.explain(e));
        throw e;
      } finally {
        writeLock.unlock();
      }
    } catch (InterruptedException _) {
      throw closeForInterrupt();
    } catch (IOException e) {
      throw closed ? new AsynchronousCloseException() : e;
    }
  }

  private void writeInTurn(ByteBuffer source, Caller caller)
      throws IOException, InterruptedException {
    boolean interrupted = false;
    try {
      for (stream.write(source); source.hasRemaining(); stream.write(source)) {
        try {
          await(stream.whenWritable());
        } catch (InterruptedException e) {
          interrupted = true;
          if (caller != Caller.PLATFORM_THREAD) {
            // A socket would not have had to wait for this much, and so would deliver it.
            if (stream.bytesWaiting() + source.remaining() <= SOCKET_BUFFER_BYTES) {
              stream.writeWithoutWaiting(source);
            }
            if (source.hasRemaining() || caller == Caller.CHANNEL) {
              throw e;
            }
          }
        }
      }
    } finally {
      restoreInterrupt(interrupted);
    }
  }

  private static void restoreInterrupt(boolean interrupted) {
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private static void requireDelivered(@Nullable RdmaException loss) throws SocketException {
    if (loss != null) {
      throw new SocketException("Written bytes may not have arrived: " + loss.getMessage(), loss);
    }
  }

  int available() throws IOException {
    requireOpen();
    return stream.available();
  }

  private static long nanosLeft(Duration timeout, long start) {
    return timeout.isZero()
        ? Long.MAX_VALUE
        : TimeUnit.NANOSECONDS.convert(timeout) - (System.nanoTime() - start);
  }

  private static void await(CompletableFuture<Void> ready) throws InterruptedException {
    try {
      ready.get();
    } catch (ExecutionException e) {
      throw new IllegalStateException(NEVER_FAILS, e);
    }
  }

  private static void await(CompletableFuture<Void> ready, long nanos)
      throws InterruptedException, TimeoutException {
    if (nanos == Long.MAX_VALUE) {
      await(ready);
      return;
    }
    try {
      ready.get(nanos, TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      throw new IllegalStateException(NEVER_FAILS, e);
    }
  }

  private void requireOpen() throws ClosedChannelException {
    if (closed) {
      throw new ClosedChannelException();
    }
  }

  private void requireNoInterrupt() throws ClosedChannelException {
    requireOpen();
    if (Thread.currentThread().isInterrupted()) {
      throw closeForInterrupt();
    }
  }

  private ClosedByInterruptException closeForInterrupt() {
    closed = true;
    var _ = stream.closeInBackground(closeTimeout);
    Thread.currentThread().interrupt();
    return new ClosedByInterruptException();
  }

  /** Returns what a socket's streams throw where a channel throws this. */
  SocketException asOnSocket(ClosedChannelException e) {
    String what = e instanceof ClosedByInterruptException ? "Closed by interrupt" : "Stream closed";
    return new SocketException(what + " [" + queuePair + "]");
  }

  @Override
  public void setReadTimeout(Duration timeout) {
    if (!timeout.isPositive()) {
      throw new IllegalArgumentException(
          "the read time-out must be positive, but is "
              + timeout
              + "; to wait for ever, call clearReadTimeout()");
    }
    readTimeout = timeout;
  }

  @Override
  public void clearReadTimeout() {
    readTimeout = Duration.ZERO;
  }

  @Override
  public Optional<Duration> readTimeout() {
    return Optional.of(readTimeout).filter(Duration::isPositive);
  }

  @Override
  public void shutdownOutput() throws IOException {
    requireOpen();
    stream.shutdownOutput();
  }

  @Override
  public QueuePair queuePair() {
    return queuePair;
  }

  @Override
  public boolean isOpen() {
    return !closed;
  }

  @Override
  public void close() throws IOException {
    StackRoom.forNestedCalls();
    boolean first = !closeWasCalled.getAndSet(true);
    closed = true;
    RdmaException loss = CloseOutcome.await(stream.close(closeTimeout));
    requireDelivered(first ? loss : null);
  }

  @Override
  public CompletableFuture<Void> shutdown(Duration timeout) {
    Duration limit = Timeouts.checked(timeout);
    closed = true;
    return stream.shutdown(limit);
  }

  @Override
  public void abort() {
    StackRoom.forNestedCalls();
    closeWasCalled.set(true);
    closed = true;
    var _ = CloseOutcome.await(stream.reset());
  }

  @Override
  public String toString() {
    return "byte stream of " + queuePair;
  }
}
