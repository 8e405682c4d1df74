package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EINVAL;
import static io.rdmaasync.glue.LibcConstants.ENOMEM;
import static io.rdmaasync.glue.LibcConstants.ENOSYS;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_LOCAL_WRITE;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_RELAXED_ORDERING;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_REMOTE_ATOMIC;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_REMOTE_READ;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_REMOTE_WRITE;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPT_RC;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPT_UD;

import io.rdmaasync.Access;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.DeviceAttr;
import io.rdmaasync.glue.VerbsStructs.Mr;
import io.rdmaasync.glue.VerbsStructs.QpInitAttr;
import io.rdmaasync.glue.VerbsStructs.SrqInitAttr;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderDomain;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.provider.ProviderSharedQueue;
import io.rdmaasync.internal.provider.QueuePairSpec;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/**
 * A protection domain: an {@code ibv_pd}. It creates regions, queue pairs and shared receive
 * queues.
 */
final class VerbsDomain implements ProviderDomain {
  /** The most 64-byte blocks that one request takes in the send ring of a ConnectX card. */
  private static final int MOST_BLOCKS = 16;

  private final VerbsProvider provider;
  private final DeviceContext device;
  private final long handle;

  private record Region(AsyncEvents events, long handle, int localKey, int remoteKey)
      implements ProviderRegion {
    @Override
    public void close() {
      Failures.destroy(events, "deregister a region", () -> Verbs.deregMr(handle));
    }
  }

  private record SharedQueue(AsyncEvents events, long handle, VerbsReceiveChain receives)
      implements ProviderSharedQueue {
    @Override
    public void close() {
      events.forget(handle);
      receives.close();
      Failures.destroy(events, "destroy a shared receive queue", () -> Verbs.destroySrq(handle));
    }
  }

  VerbsDomain(VerbsProvider provider) {
    this.provider = provider;
    device = provider.device();
    try {
      handle = Verbs.allocPd(device.handle());
    } catch (ErrnoException e) {
      throw Failures.of("create a protection domain on " + device.name(), e);
    }
  }

  @Override
  public ProviderRegion register(MemorySegment segment, Set<Access> access) {
    try {
      return adopt(
          Verbs.regMr(handle, segment.address(), segment.byteSize(), flags(segment, access)));
    } catch (ErrnoException e) {
      throw Failures.ofRegistration(device.name(), segment, e);
    }
  }

  @Override
  public ProviderRegion registerRelaxed(MemorySegment segment, Set<Access> access) {
    int flags = flags(segment, access) | IBV_ACCESS_RELAXED_ORDERING;
    try {
      return adopt(Verbs.regMrIova2(handle, segment.address(), segment.byteSize(), flags));
    } catch (ErrnoException e) {
      if (e.errno() == ENOSYS) {
        return register(segment, access);
      }
      throw Failures.ofRegistration(device.name(), segment, e);
    }
  }

  @Override
  public boolean reachesMemoryByAddress() {
    return true;
  }

  @Override
  public void beforeFreeing(MemorySegment.Scope arena, Runnable revoke) {
    Memory.beforeFreeing(arena, revoke);
  }

  private ProviderRegion adopt(long region) {
    return new Region(provider.events(), region, Mr.LKEY.getInt(region), Mr.RKEY.getInt(region));
  }

  private int flags(MemorySegment segment, Set<Access> access) {
    int flags = segment.isReadOnly() ? 0 : IBV_ACCESS_LOCAL_WRITE;
    for (Access right : access) {
      flags |=
          switch (right) {
            case REMOTE_READ -> IBV_ACCESS_REMOTE_READ;
            case REMOTE_WRITE -> IBV_ACCESS_REMOTE_WRITE;
            case REMOTE_ATOMIC -> device.hasAtomics() ? IBV_ACCESS_REMOTE_ATOMIC : 0;
          };
    }
    return flags;
  }

  @Override
  public ProviderQueuePair createQueuePair(QueuePairSpec spec, FaultListener faults) {
    provider.events().requirePresent();
    // ConnectX reports its greatest depth in blocks, not requests. So a depth near that limit is
    // halved until the device takes it. The engine queues the requests that do not fit.
    int surelyFits = Math.max(1, device.attribute(DeviceAttr.MAX_QP_WR) / MOST_BLOCKS);
    int deepest = device.vendor().deepestSendQueue(spec.sendSlices());
    for (int depth = Math.min(spec.sendDepth(), deepest); ; depth /= 2) {
      try {
        return createWithMostInline(spec.withSendDepth(depth), faults);
      } catch (ErrnoException e) {
        if (depth <= surelyFits || (e.errno() != EINVAL && e.errno() != ENOMEM)) {
          throw Failures.of("create a queue pair on " + device.name(), e, capacities(spec));
        }
      }
    }
  }

  /**
   * No query gives the inline limit, so this halves the requested size until the device takes it.
   * It does so on any error, since Broadcom's driver refuses without setting errno.
   */
  private VerbsQueuePair createWithMostInline(QueuePairSpec spec, FaultListener faults)
      throws ErrnoException {
    for (int inline = spec.options().inlineBytes(); ; inline /= 2) {
      try {
        return create(spec, inline, faults);
      } catch (ErrnoException e) {
        if (inline == 0) {
          throw e;
        }
      }
    }
  }

  private VerbsQueuePair create(QueuePairSpec spec, int inline, FaultListener faults)
      throws ErrnoException {
    try (var scratch = new Scratch()) {
      long attributes = scratch.allocate(QpInitAttr.STRUCT);
      QpInitAttr.SEND_CQ.setLong(attributes, ((VerbsCq) spec.sendCq()).handle());
      QpInitAttr.RECV_CQ.setLong(attributes, ((VerbsCq) spec.receiveCq()).handle());
      if (spec.sharedQueue() instanceof SharedQueue shared) {
        QpInitAttr.SRQ.setLong(attributes, shared.handle);
      } else {
        QpInitAttr.MAX_RECV_WR.setInt(attributes, spec.receiveDepth());
        QpInitAttr.MAX_RECV_SGE.setInt(attributes, spec.receiveSlices());
      }
      QpInitAttr.MAX_SEND_WR.setInt(attributes, spec.sendDepth());
      QpInitAttr.MAX_SEND_SGE.setInt(attributes, spec.sendSlices());
      QpInitAttr.MAX_INLINE_DATA.setInt(attributes, inline);
      QpInitAttr.QP_TYPE.setInt(attributes, spec.qkey().isPresent() ? IBV_QPT_UD : IBV_QPT_RC);
      long queuePair = Verbs.createQp(handle, attributes);
      int granted =
          Math.min(spec.options().inlineBytes(), QpInitAttr.MAX_INLINE_DATA.getInt(attributes));
      return VerbsQueuePair.start(provider, handle, queuePair, spec, granted, faults);
    }
  }

  private String capacities(QueuePairSpec spec) {
    return ("; requested send depth %d, receive depth %d, %d send and %d receive slices; the"
            + " device's maximum is depth %d, %d slices and %d queue pairs, and it may not allow"
            + " all at once")
        .formatted(
            spec.sendDepth(),
            spec.receiveDepth(),
            spec.sendSlices(),
            spec.receiveSlices(),
            device.attribute(DeviceAttr.MAX_QP_WR),
            device.attribute(DeviceAttr.MAX_SGE),
            device.attribute(DeviceAttr.MAX_QP));
  }

  @Override
  public ProviderSharedQueue createSharedQueue(int depth, int maxSlices, FaultListener faults) {
    try (var scratch = new Scratch()) {
      long attributes = scratch.allocate(SrqInitAttr.STRUCT);
      SrqInitAttr.MAX_WR.setInt(attributes, depth);
      SrqInitAttr.MAX_SGE.setInt(attributes, maxSlices);
      long queue = Verbs.createSrq(handle, attributes);
      provider.events().watch(queue, faults);
      return new SharedQueue(
          provider.events(), queue, new VerbsReceiveChain(provider, queue, true, maxSlices));
    } catch (ErrnoException e) {
      throw Failures.of(
          "create a shared receive queue on " + device.name(),
          e,
          "; requested depth %d and %d slices; the device's maximum is depth %d and %d slices"
              .formatted(
                  depth,
                  maxSlices,
                  device.attribute(DeviceAttr.MAX_SRQ_WR),
                  device.attribute(DeviceAttr.MAX_SRQ_SGE)));
    }
  }

  @Override
  public void close() {
    Failures.release("destroy a protection domain", () -> Verbs.deallocPd(handle));
  }
}
