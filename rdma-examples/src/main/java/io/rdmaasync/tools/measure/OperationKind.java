package io.rdmaasync.tools.measure;

import io.rdmaasync.Access;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.ToolException;
import java.util.Locale;

/** What a bandwidth or latency command measures. */
public enum OperationKind {
  /** Send and receive. */
  SEND,
  /** RDMA write. */
  WRITE,
  /** RDMA read. */
  READ,
  /** Fetch-and-add. */
  ATOMIC,
  /** A request and its reply. */
  CALL;

  /** The largest message that verbs can describe. */
  public static final long MAX_BYTES = 1L << 31;

  /** The largest request or reply of a call. */
  public static final long MAX_CALL_BYTES = 1L << 30;

  /** Returns what a peer must be allowed to do with the memory that it works on. */
  public Access[] remoteAccess() {
    return switch (this) {
      case SEND, CALL -> new Access[0];
      case WRITE -> new Access[] {Access.REMOTE_WRITE};
      case READ -> new Access[] {Access.REMOTE_READ};
      case ATOMIC -> new Access[] {Access.REMOTE_ATOMIC};
    };
  }

  /** Refuses a device that cannot do this with messages of this size. */
  public void requireSupport(DeviceInfo device, long bytes) {
    if (this == ATOMIC && !device.supports(DeviceInfo.Feature.ATOMICS)) {
      throw ToolException.failed("device " + device.name() + " has no atomic operations");
    }
    long most = device.limits().messageBytes();
    if (bytes > most) {
      throw ToolException.failed(
          "--size is %s, but the largest message of device %s is %s"
              .formatted(Sizes.exact(bytes), device.name(), Sizes.exact(most)));
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
