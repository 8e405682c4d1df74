package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.YieldBackoff;

/**
 * Makes the polling thread yield its core after it has delivered a message that another thread will
 * answer. Where cores are scarce, that thread would otherwise wait until the poller has stopped
 * spinning. The {@link SocketDriver}'s lock guards it.
 */
final class YieldPolicy extends YieldBackoff {
  private static final int YIELDS_PER_MESSAGE = 2;

  private int yieldsLeft;

  void noteWork() {
    yieldsLeft = YIELDS_PER_MESSAGE;
  }

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  void noteIdle() {
    // A virtual thread's yield would give up only its carrier, which would keep the core.
    if (yieldsLeft == 0 || Thread.currentThread().isVirtual()) {
      return;
    }
    yieldsLeft--;
    long start = System.nanoTime();
    if (mayYield(start)) {
      Thread.yield();
      noteYielded(start);
    }
  }
}
