package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EIO;
import static io.rdmaasync.glue.LibcConstants.ENOMEM;

import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.CompChannel;
import io.rdmaasync.glue.VerbsStructs.DeviceAttr;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderCq;
import io.rdmaasync.internal.runtime.Steps;
import java.util.HashSet;
import java.util.Set;

/**
 * An {@code ibv_comp_channel}: a file descriptor that becomes readable when an armed completion
 * queue gets a completion.
 */
final class VerbsChannel implements CompletionChannel {
  private final Steps closing = new Steps();
  private final VerbsProvider provider;
  private final int vector;
  private final long handle;
  private final EventWait wait;
  private final long eventOut;

  /** The queues whose event has yet to come. Only the poller uses it. */
  private final Set<Long> armed = new HashSet<>();

  VerbsChannel(VerbsProvider provider, int vector) {
    this.provider = provider;
    this.vector = vector;
    String what = "create a completion channel on " + provider.name();
    try {
      handle = Verbs.createCompChannel(provider.device().handle());
    } catch (ErrnoException e) {
      throw Failures.of(what, e);
    }
    try {
      wait = new EventWait(CompChannel.FD.getInt(handle));
    } catch (ErrnoException e) {
      destroy();
      throw Failures.of(what, e);
    }
    eventOut = Libc.allocate(2 * Long.BYTES);
  }

  @Override
  public ProviderCq createCq(int capacity, FaultListener faults) {
    DeviceContext device = provider.device();
    try {
      return new VerbsCq(
          provider, Verbs.createCq(device.handle(), capacity, 0, handle, vector), armed, faults);
    } catch (ErrnoException e) {
      boolean likelyMemory = e.errno() == EIO && device.vendor().hidesWhyItRefusesACq();
      throw Failures.of(
          "create a completion queue on " + device.name(),
          e,
          likelyMemory ? ENOMEM : e.errno(),
          "; requested %d entries, of at most %d"
              .formatted(capacity, device.attribute(DeviceAttr.MAX_CQE)));
    }
  }

  @Override
  public void await() {
    if (wait.await() == EventWait.Outcome.READABLE) {
      while (Verbs.getCqEvent(handle, eventOut, eventOut + Long.BYTES)) {
        long queue = Memory.getLong(eventOut);
        Verbs.ackCqEvents(queue, 1);
        armed.remove(queue);
      }
    }
  }

  @Override
  public boolean pollsQueuesApart() {
    return true;
  }

  @Override
  public void wake() {
    wait.wake();
  }

  @Override
  public void close() {
    closing.run(wait::close, () -> Libc.free(eventOut), this::destroy);
  }

  private void destroy() {
    Failures.release("destroy a completion channel", () -> Verbs.destroyCompChannel(handle));
  }
}
