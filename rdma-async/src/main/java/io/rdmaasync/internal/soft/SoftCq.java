package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.ProviderCq;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

/**
 * A completion queue. Producers fill one array under the lock, while the thread that polls empties
 * another without it. The two are swapped when the second is empty.
 */
final class SoftCq implements ProviderCq {
  private static final int WORDS = 4;
  private static final VarHandle FILLED =
      VarHandles.find(MethodHandles.lookup(), "filled", int.class);

  final SoftChannel channel;
  private final SpinLock lock = new SpinLock();

  private long[] filling = new long[16 * WORDS];
  private volatile int filled;

  /** The lock guards it, which spares each completion a fence. */
  private boolean armed;

  private long[] draining = new long[16 * WORDS];
  private int position;
  private int limit;

  SoftCq(SoftChannel channel) {
    this.channel = channel;
  }

  void add(long id, int status, int pair) {
    add(id, status, pair, 0, 0, 0, 0, 0);
  }

  void add(
      long id,
      int status,
      int pair,
      int length,
      int flags,
      int immediate,
      int sourcePair,
      int lid) {
    boolean wakes;
    try (var _ = lock.hold()) {
      int at = filled;
      if (at == filling.length) {
        filling = Arrays.copyOf(filling, 2 * at);
      }
      filling[at] = id;
      filling[at + 1] = pack(status, pair);
      filling[at + 2] = pack(length, immediate);
      filling[at + 3] = pack(flags << 16 | lid, sourcePair);
      FILLED.setRelease(this, at + WORDS);
      wakes = armed;
      armed = false;
    }
    if (wakes) {
      channel.wake();
    }
  }

  private static long pack(int high, int low) {
    return (long) high << 32 | Integer.toUnsignedLong(low);
  }

  @Override
  public int poll(Completions into) {
    int count = drain(into, 0);
    if (count < Completions.CAPACITY) {
      if (count == 0 && filled == 0) {
        channel.progress();
      }
      if (filled != 0) {
        swap();
        count = drain(into, count);
      }
    }
    return count;
  }

  private void swap() {
    try (var _ = lock.hold()) {
      long[] full = filling;
      filling = draining;
      draining = full;
      position = 0;
      limit = filled;
      FILLED.setRelease(this, 0);
    }
  }

  private int drain(Completions into, int from) {
    int i = from;
    for (; i < Completions.CAPACITY && position < limit; i++, position += WORDS) {
      into.id[i] = draining[position];
      into.status[i] = (int) (draining[position + 1] >>> 32);
      into.queuePairNumber[i] = (int) draining[position + 1];
      into.length[i] = (int) (draining[position + 2] >>> 32);
      into.immediate[i] = (int) draining[position + 2];
      into.flags[i] = (int) (draining[position + 3] >>> 48);
      into.sourceLid[i] = (int) (draining[position + 3] >>> 32) & 0xffff;
      into.sourceQueuePair[i] = (int) draining[position + 3];
    }
    return i;
  }

  @Override
  public void arm() {
    try (var _ = lock.hold()) {
      armed = true;
    }
  }

  @Override
  public void close() {
    try (var _ = lock.hold()) {
      armed = false;
    }
  }
}
