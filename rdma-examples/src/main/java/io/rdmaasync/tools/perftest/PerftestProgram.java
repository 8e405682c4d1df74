package io.rdmaasync.tools.perftest;

import io.rdmaasync.tools.measure.OperationKind;

/**
 * One of perftest's eight programs, and the command of ours that measures the same.
 *
 * @param latency whether it measures latency, and not bandwidth
 */
public record PerftestProgram(OperationKind operation, boolean latency) {
  /** The operations that perftest keeps in flight on each queue pair. */
  public static final int DEFAULT_DEPTH = 128;

  /** Returns our name for it: {@code write_bw}. */
  public String command() {
    return operation + (latency ? "_lat" : "_bw");
  }

  /** Returns its message size. */
  public long defaultSize() {
    if (operation == OperationKind.ATOMIC) {
      return Long.BYTES;
    }
    return latency ? 2 : 65_536;
  }

  /** Returns its number of messages on each queue pair. */
  public long defaultCount() {
    return operation == OperationKind.WRITE && !latency ? 5000 : 1000;
  }

  /** Returns whether its server has no part in the transfers, and sees none of them. */
  public boolean serverIsIdle() {
    return operation != OperationKind.SEND && !(operation == OperationKind.WRITE && latency);
  }

  /** Returns perftest's name for it: {@code ib_write_bw}. */
  @Override
  public String toString() {
    return "ib_" + command();
  }
}
