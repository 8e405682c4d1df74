package io.rdmaasync.internal.soft;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderDomain;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.provider.ProviderSharedQueue;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** A protection domain: the table from keys to regions. */
final class SoftDomain implements ProviderDomain {
  final SoftProvider device;
  final Set<ReliablePair> pairs = ConcurrentHashMap.newKeySet();

  /**
   * A region's index is the low bits of its key. Random keys are drawn until one has a free index,
   * so a look-up reads one entry. Keys that differ in their low bits still do when the table has
   * doubled.
   */
  private volatile AtomicReferenceArray<@Nullable SoftRegion> table =
      new AtomicReferenceArray<>(16);

  private final SpinLock lock = new SpinLock();
  private int regions;

  SoftDomain(SoftProvider device) {
    this.device = device;
  }

  @Override
  public ProviderRegion register(MemorySegment segment, Set<Access> access) {
    while (true) {
      // The key is drawn without the lock, since the generator has a monitor.
      var region = new SoftRegion(this, segment, access, SoftProvider.RANDOM.nextInt());
      if (region.localKey() != 0 && add(region)) {
        return region;
      }
    }
  }

  private boolean add(SoftRegion region) {
    try (var _ = lock.hold()) {
      if (2 * (regions + 1) > table.length()) {
        grow();
      }
      boolean added = table.compareAndSet(region.localKey() & (table.length() - 1), null, region);
      regions += added ? 1 : 0;
      return added;
    }
  }

  private void grow() {
    var larger = new AtomicReferenceArray<@Nullable SoftRegion>(2 * table.length());
    for (int i = 0; i < table.length(); i++) {
      SoftRegion region = table.get(i);
      if (region != null) {
        larger.set(region.localKey() & (larger.length() - 1), region);
      }
    }
    table = larger;
  }

  /** Returns the region with this key, if it holds all these bytes. */
  @Nullable SoftRegion find(int key, long address, long length) {
    var slots = table;
    SoftRegion region = slots.get(key & (slots.length() - 1));
    return region != null && region.localKey() == key && region.holds(address, length)
        ? region
        : null;
  }

  void remove(SoftRegion region) {
    try (var _ = lock.hold()) {
      table.set(region.localKey() & (table.length() - 1), null);
      regions--;
    }
  }

  @Override
  public ProviderQueuePair createQueuePair(QueuePairSpec spec, FaultListener faults) {
    ProviderQueuePair pair;
    if (spec.qkey().isPresent()) {
      pair = new DatagramPair(this, spec, faults);
    } else {
      var reliable = new ReliablePair(this, spec, faults);
      pairs.add(reliable);
      pair = reliable;
    }
    QueuePairDirectory.add(pair);
    return pair;
  }

  @Override
  public ProviderSharedQueue createSharedQueue(int depth, int maxSlices, FaultListener faults) {
    return new SoftSharedQueue();
  }

  @Override
  public void close() {
    // Its regions and queue pairs have closed, and it holds nothing else.
  }
}
