package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.queue.OperationException;

/**
 * Turns a completion's status into a kind and an explanation. Only the id and the error codes of a
 * failed completion can be trusted, so all else comes from the operation.
 */
final class CompletionErrors {
  private CompletionErrors() {}

  private record Diagnosis(Kind kind, String reason) {}

  /** Explains the failure of an operation, or with an index from 0, of one request of a batch. */
  static RdmaException explain(
      Operation<?> operation,
      int batchIndex,
      Completions completions,
      int index,
      QueuePairCore core) {
    int status = completions.status[index];
    int vendorError = completions.vendorError[index];
    String name = operation.nameOf(batchIndex);
    Diagnosis diagnosis = diagnose(operation, name, status, core);
    String reason =
        diagnosis.reason()
            + (vendorError == 0 ? "" : " [vendor error 0x%x]".formatted(vendorError));
    return new OperationException(
        diagnosis.kind(), name, reason, null, status, core.origin(), true, batchIndex);
  }

  private static Diagnosis diagnose(
      Operation<?> operation, String name, int status, QueuePairCore core) {
    return switch (status) {
      case Status.LOCAL_LENGTH, Status.LOCAL_OPERATION, Status.LOCAL_PROTECTION ->
          core.transportErrors.meansConnectionEnded(status)
                  && !(operation instanceof Receive)
                  && !operation.memory.hold.isClosed()
              ? new Diagnosis(
                  Kind.PEER_LOST, "the iWARP connection ended while this was being sent")
              : local(operation, status);
      case Status.LOCAL_ACCESS, Status.REMOTE_ACCESS ->
          new Diagnosis(
              Kind.ACCESS,
              operation instanceof Receive
                  ? "the peer wrote with a wrong key, without the right, or out of bounds"
                  : "the peer refused the access. The key is wrong, of another domain or of a closed region, the region lacks this Access, or the range is out of its bounds");
      case Status.REMOTE_INVALID_REQUEST, Status.REMOTE_OPERATION ->
          name.startsWith(Opcode.SEND.method())
              ? new Diagnosis(
                  Kind.RECEIVE_TOO_SMALL,
                  "the peer could not take the message. Its receive is too small, or that receive's region was closed")
              : new Diagnosis(
                  Kind.ACCESS,
                  "the peer's queue pair does not allow this operation, or not so many reads and atomics at once");
      case Status.RETRIES_EXCEEDED ->
          new Diagnosis(
              Kind.PEER_LOST,
              "no acknowledgement came on the path "
                  + core.describePath()
                  + ". Either the peer has closed or died, or "
                  + core.provider.pathFaults());
      case Status.RNR_RETRIES_EXCEEDED ->
          new Diagnosis(
              Kind.NO_RECEIVE,
              "the peer posted no receive in time. Post receives earlier, or set QueuePairOptions.withRnrRetryCount(7) to wait for ever");
      case Status.FLUSHED ->
          new Diagnosis(Kind.BROKEN, "the queue pair broke while a message was arriving");
      default ->
          new Diagnosis(Kind.DEVICE, "the device reported an error; see the kernel log (dmesg)");
    };
  }

  private static Diagnosis local(Operation<?> operation, int status) {
    if (operation.memory.hold.isClosed() && status != Status.LOCAL_LENGTH) {
      return new Diagnosis(
          Kind.ACCESS,
          "its memory was closed while it was under way. Await region.idle() before closing a region that has remote access, and region.closed() before closing its arena");
    }
    if (operation instanceof Receive && status != Status.LOCAL_PROTECTION) {
      return new Diagnosis(
          Kind.RECEIVE_TOO_SMALL,
          "the message is larger than the buffer of "
              + operation.memory.length
              + " bytes. Post receives as large as the largest message");
    }
    return status == Status.LOCAL_PROTECTION
        ? new Diagnosis(Kind.ACCESS, "the device could not reach the local memory")
        : new Diagnosis(
            Kind.DEVICE,
            "the device could not send. Check that the port is up and still has its address");
  }
}
