package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Resource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The error of a queue pair or shared receive queue that its device would not stop. */
final class UnstoppableQueue {
  private static final Logger LOG = LoggerFactory.getLogger(UnstoppableQueue.class);

  private UnstoppableQueue() {}

  /** Logs the error, and returns it for those who wait for the queue's memory. */
  static RdmaException report(Resource queue, Throwable refusal) {
    var error =
        new RdmaException(
            Kind.DEVICE,
            "the device would not stop the "
                + queue
                + ", and may still reach the memory of its operations. Close those regions; leases"
                + " are not lent again. The kernel's log (dmesg) may say why",
            refusal);
    LOG.error("{}", error.getMessage(), refusal);
    return error;
  }
}
