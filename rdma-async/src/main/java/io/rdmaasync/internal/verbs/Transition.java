package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EPERM;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_AV;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_MAX_DEST_RD_ATOMIC;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_MAX_QP_RD_ATOMIC;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_MIN_RNR_TIMER;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_QKEY;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_RETRY_CNT;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_RNR_RETRY;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_STATE;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_TIMEOUT;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Field;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.Qp;
import io.rdmaasync.glue.VerbsStructs.QpAttr;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * One change of a queue pair's state, by {@code ibv_modify_qp}. It remembers what it sets, so that
 * the error can list that if the device refuses.
 */
final class Transition {
  /** A send that found no receive is tried again after 0.64 ms. */
  private static final int RNR_TIMER = 12;

  private final String name;
  private final long attributes;
  private final List<Supplier<String>> settings = new ArrayList<>();
  private int mask = IBV_QP_STATE;
  private Function<ErrnoException, String> advice = AddressVector::adviceOnRoute;

  /** Starts a change, such as "INIT to RTR", to the given state. */
  Transition(Scratch scratch, String name, int state) {
    this.name = name;
    attributes = scratch.allocate(QpAttr.STRUCT);
    QpAttr.QP_STATE.setInt(attributes, state);
  }

  Transition set(int bit, Field field, int value) {
    mask |= bit;
    field.setInt(attributes, value);
    settings.add(() -> field.member() + " " + Integer.toUnsignedString(value));
    return this;
  }

  /** Starts a change whose attributes rdma_cm has filled in, under this mask. */
  Transition filled(int bits) {
    mask = bits;
    settings.add(() -> "the attributes from rdma_cm");
    return this;
  }

  Transition set(AddressVector vector) {
    mask |= IBV_QP_AV;
    vector.writeTo(QpAttr.AH_ATTR.at(attributes));
    settings.add(vector::toString);
    advice = vector::advice;
    return this;
  }

  /** Sets the qkey of a datagram queue pair. */
  Transition setQkey(int qkey) {
    advice =
        e ->
            e.errno() == EPERM && qkey < 0
                ? ". A qkey with bit 31 set is privileged: choose one below 0x80000000, or give the"
                    + " process CAP_NET_RAW"
                : "";
    return set(IBV_QP_QKEY, QpAttr.QKEY, qkey);
  }

  /** Passes on attributes that are set already, or zero. */
  Transition include(int bits) {
    mask |= bits;
    return this;
  }

  /** Returns the address of the {@code ibv_qp_attr}. */
  long attributes() {
    return attributes;
  }

  /** Sets how a reliable queue pair serves its peer, on the way to RTR. */
  Transition asResponder(int readDepth) {
    return set(IBV_QP_MAX_DEST_RD_ATOMIC, QpAttr.MAX_DEST_RD_ATOMIC, readDepth)
        .set(IBV_QP_MIN_RNR_TIMER, QpAttr.MIN_RNR_TIMER, RNR_TIMER);
  }

  /** Sets how a reliable queue pair makes its own requests, on the way to RTS. */
  Transition asRequester(QueuePairOptions options, int readDepth) {
    int timeout = Units.ackTimeoutCode(options.ackTimeout());
    // rdma_cm may have filled in a longer time-out that suits the route. It is kept unless the user
    // set the option.
    if (options.ackTimeout().equals(QueuePairOptions.defaults().ackTimeout())) {
      timeout = Math.max(timeout, QpAttr.TIMEOUT.getInt(attributes));
    }
    return set(IBV_QP_TIMEOUT, QpAttr.TIMEOUT, timeout)
        .set(IBV_QP_RETRY_CNT, QpAttr.RETRY_CNT, options.retryCount())
        .set(IBV_QP_RNR_RETRY, QpAttr.RNR_RETRY, options.rnrRetryCount())
        .set(IBV_QP_MAX_QP_RD_ATOMIC, QpAttr.MAX_RD_ATOMIC, readDepth);
  }

  void apply(String device, long queuePair) {
    try {
      Verbs.modifyQp(queuePair, attributes, mask);
    } catch (ErrnoException e) {
      throw Failures.of(
          "move queue pair %d of %s from %s".formatted(Qp.QP_NUM.getInt(queuePair), device, name),
          e,
          settings.stream()
                  .map(setting -> ", " + setting.get())
                  .collect(Collectors.joining())
                  .replaceFirst(",", "; with")
              + advice.apply(e));
    }
  }
}
