package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Access;
import io.rdmaasync.BufferPool;
import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.Device;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.SharedReceiveQueue;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.memory.Pool;
import io.rdmaasync.internal.memory.Region;
import io.rdmaasync.internal.memory.Registration;
import io.rdmaasync.internal.memory.SlabBudget;
import io.rdmaasync.internal.memory.SlabPool;
import io.rdmaasync.internal.monitor.DeviceMonitor;
import io.rdmaasync.internal.queue.DeviceQueues;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.StackRoom;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The handle of a {@link Domain}: checks arguments, and keeps slow calls off the wrong threads. */
public class DomainHandle extends Handle<Resource> implements ProtectionDomain {
  final Domain domain;
  final DeviceQueues queues;
  final ChannelFactory channels;
  final DeviceMonitor monitor;
  final SlabBudget budget;
  final SlabPool slabs;
  private final @Nullable Device device;

  /** Made beforehand, so that a full heap cannot keep the domain from closing. */
  private final Runnable deliverThenClose = this::deliverThenClose;

  DomainHandle(Domain domain, DeviceHandle device) {
    super(domain);
    this.domain = domain;
    this.queues = device.queues;
    this.channels = device.channels;
    this.monitor = device.monitor;
    this.budget = device.budget;
    this.slabs = new SlabPool(domain, budget);
    this.device = device;
  }

  /** Creates a device's default domain, whose closing closes the device. */
  DomainHandle(Domain domain, DeviceQueues queues, ChannelFactory channels, DeviceMonitor monitor) {
    super(domain.device);
    this.domain = domain;
    this.queues = queues;
    this.channels = channels;
    this.monitor = monitor;
    this.budget = new SlabBudget(domain.device);
    this.slabs = new SlabPool(domain, budget);
    this.device = null;
  }

  public static Domain domainOf(ProtectionDomain handle) {
    return unwrap(handle, DomainHandle.class).domain;
  }

  @Override
  public Device device() {
    return requireNonNull(device);
  }

  @Override
  public MemoryRegion allocate(long bytes, MemoryOptions options) {
    checkSize(bytes);
    requireNonNull(options, "options");
    return new Region(sized(bytes, () -> Registration.allocate(domain, bytes, options)));
  }

  @Override
  public CompletableFuture<MemoryRegion> allocateAsync(long bytes, MemoryOptions options) {
    checkSize(bytes);
    requireNonNull(options, "options");
    return LibraryThreads.slowCall(
        () -> new Region(Registration.allocate(domain, bytes, options)), MemoryRegion::close);
  }

  @Override
  public MemoryRegion register(MemorySegment segment, Access... access) {
    Set<Access> rights = checkSegment(segment, access);
    return new Region(
        sized(segment.byteSize(), () -> Registration.register(domain, segment, rights)));
  }

  @Override
  public CompletableFuture<MemoryRegion> registerAsync(MemorySegment segment, Access... access) {
    Set<Access> rights = checkSegment(segment, access);
    return LibraryThreads.slowCall(
        () -> new Region(Registration.register(domain, segment, rights)), MemoryRegion::close);
  }

  @Override
  public BufferPool createPool(PoolOptions options) {
    checkSize(options.budgetBytes());
    return sized(options.budgetBytes(), () -> Pool.create(domain, options));
  }

  @Override
  public QueuePair createQueuePair(QueuePairOptions options) {
    return Connection.create(this, options).handOver();
  }

  @Override
  public DatagramQueuePair createDatagramQueuePair(int qkey, QueuePairOptions options) {
    return DatagramHandle.create(domain, queues, qkey, options);
  }

  @Override
  public SharedReceiveQueue createSharedReceiveQueue(int depth, int maxSlices) {
    return SharedQueue.create(domain, queues, depth, maxSlices);
  }

  @Override
  public void close() {
    StackRoom.forNestedCalls();
    Shortage.persist(deliverThenClose);
  }

  private void deliverThenClose() {
    CompletableFuture<?> delivered = channels.deliverBeforeClosing(this);
    if (NonBlockingThread.isCurrent() && !delivered.isDone()) {
      LibraryThreads.whenDone(delivered, (_, _) -> LibraryThreads.prompt().execute(super::close));
    } else {
      delivered.join();
      super.close();
    }
  }

  /** Makes a call whose time grows with {@code bytes}, on a thread that can afford it. */
  public static <T> T sized(long bytes, Supplier<T> call) {
    if (bytes <= Registration.QUICK_BYTES) {
      return call.get();
    }
    if (NonBlockingThread.isCurrent()) {
      throw new IllegalStateException(
          "registering "
              + bytes
              + " bytes would stall the CQ poller; use allocateAsync or registerAsync, or an *Async stage");
    }
    if (!Thread.currentThread().isVirtual()) {
      return call.get();
    }
    try {
      return LibraryThreads.supply(call, LibraryThreads.slow()).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  private void checkSize(long bytes) {
    if (bytes < 1) {
      throw new IllegalArgumentException(
          "a region needs at least 1 byte, not "
              + bytes
              + "; for an empty message use LocalMemory.empty()");
    }
    long most = domain.device.limits.regionBytes();
    if (bytes > most) {
      throw new IllegalArgumentException(
          "a region on this device has at most " + most + " bytes, not " + bytes);
    }
  }

  private Set<Access> checkSegment(MemorySegment segment, Access[] access) {
    if (!segment.isNative()) {
      throw new IllegalArgumentException(
          "heap memory moves, so it cannot be registered; use allocate, a native segment or a direct ByteBuffer");
    }
    if (!segment.isAccessibleBy(Thread.ofVirtual().unstarted(() -> {}))) {
      throw new IllegalArgumentException(
          "a confined segment cannot be registered, since other threads must reach it; use Arena.ofShared()");
    }
    if (!segment.scope().isAlive()) {
      throw new IllegalArgumentException("the segment's arena is closed");
    }
    checkSize(segment.byteSize());
    Set<Access> rights = Set.copyOf(List.of(access));
    if (segment.isReadOnly() && !Set.of(Access.REMOTE_READ).containsAll(rights)) {
      throw new IllegalArgumentException(
          "read-only memory can have REMOTE_READ alone, not " + rights);
    }
    return rights;
  }
}
