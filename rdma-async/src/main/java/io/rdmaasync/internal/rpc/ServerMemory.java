package io.rdmaasync.internal.rpc;

import io.rdmaasync.BufferPool;
import io.rdmaasync.CallOptions;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The registered memory that a server reads requests into and writes replies from. It is a pool, so
 * no peer has access to it. Only the calls' own threads, which may block, take memory from it.
 *
 * <p>A buffer needs no clearing: it is as long as its body, which fills it before anyone reads it.
 */
final class ServerMemory {
  private static final int SMALLEST_BYTES = 2 * FrameFormat.MAX_INLINE_BYTES;

  /** An attempt that fails has first allocated and zeroed all of the memory. */
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(10);

  private final int largestClassBytes;
  private final ProtectionDomain domain;
  private final CallOptions options;
  private @Nullable BufferPool pool;
  private @Nullable RdmaException failure;
  private long failedAt;
  private boolean closed;

  ServerMemory(ProtectionDomain domain, CallOptions options) {
    this.domain = domain;
    this.options = options;
    largestClassBytes =
        Integer.highestOneBit(
            (int) Math.min(options.memoryBytes(), options.memoryBytesPerConnection()));
  }

  /** Made on first use, so that a server of small calls locks no memory for large ones. */
  private synchronized BufferPool pool() {
    if (closed) {
      throw new RdmaException(Kind.CLOSED, "the server is closed");
    }
    if (pool == null) {
      pool = createPool();
    }
    return pool;
  }

  private BufferPool createPool() {
    if (failure != null && System.nanoTime() - failedAt < RETRY_PAUSE.toNanos()) {
      throw failure;
    }
    try {
      return domain.createPool(
          PoolOptions.defaults()
              .withClearing(false)
              .withBudgetBytes(options.memoryBytes())
              .withSizeClasses(SMALLEST_BYTES, largestClassBytes));
    } catch (RdmaException e) {
      failure = e;
      failedAt = System.nanoTime();
      if (e.kind() != Kind.CLOSED) {
        ServerCore.WARNINGS.write(
            "A call server cannot register its memoryBytes, so it copies large replies and fails the requests that it would read: "
                + e.getMessage(),
            null);
      }
      throw e;
    }
  }

  synchronized void close() {
    closed = true;
    if (pool != null) {
      pool.close();
    }
  }

  Share newShare(long maxBodyBytes) {
    return new Share((int) Math.min(maxBodyBytes, largestClassBytes));
  }

  /** What one connection may use. */
  final class Share {
    private final Semaphore bytes = new Semaphore(options.memoryBytesPerConnection(), true);

    /** The longest body that has room. */
    final int largestBytes;

    private Share(int largestBytes) {
      this.largestBytes = largestBytes;
    }

    /**
     * Waits for a buffer, in order of arrival.
     *
     * @throws RdmaException if the memory cannot be registered
     */
    Buffer acquire(int length) throws InterruptedException {
      BufferPool source = pool();
      bytes.acquire(cost(length));
      try {
        return new Buffer(this, source.acquire(length, ChronoUnit.FOREVER.getDuration()));
      } catch (InterruptedException | RuntimeException | Error e) {
        bytes.release(cost(length));
        throw e;
      } catch (TimeoutException e) {
        throw new AssertionError("the wait has no limit", e);
      }
    }

    /** Returns a buffer if one is to be had at once, and no call waits for one. */
    @Nullable Buffer tryAcquire(int length) {
      if (length > largestBytes || bytes.hasQueuedThreads() || !bytes.tryAcquire(cost(length))) {
        return null;
      }
      try {
        CompletableFuture<BufferPool.Lease> lease = pool().acquire(length);
        if (!lease.cancel(false) && !lease.isCompletedExceptionally()) {
          return new Buffer(this, lease.join());
        }
      } catch (RdmaException | IllegalArgumentException e) {
        // The memory cannot be registered, and the caller can do without.
      }
      bytes.release(cost(length));
      return null;
    }

    private static int cost(long length) {
      return 2 * Integer.highestOneBit((int) length - 1);
    }
  }

  /** A part of the memory, for one body. Close it once. */
  static final class Buffer implements AutoCloseable {
    private final Share share;
    private final BufferPool.Lease lease;

    private Buffer(Share share, BufferPool.Lease lease) {
      this.share = share;
      this.lease = lease;
    }

    MemorySlice slice() {
      return lease;
    }

    @Override
    public void close() {
      lease.close();
      share.bytes.release(Share.cost(lease.length()));
    }
  }
}
