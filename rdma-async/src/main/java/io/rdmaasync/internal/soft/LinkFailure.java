package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.Status;

/** A request has failed, so the {@link FramedLink} must put its queue pair into the error state. */
final class LinkFailure extends Exception {
  private static final long serialVersionUID = 1;

  /** The status with which this end's oldest send completes. */
  final int localStatus;

  /**
   * The status to report for the peer's oldest unacknowledged request. With success, no error is
   * reported.
   */
  final int remoteStatus;

  private LinkFailure(int localStatus, int remoteStatus) {
    super(null, null, false, false);
    this.localStatus = localStatus;
    this.remoteStatus = remoteStatus;
  }

  static LinkFailure ofOwnRequest(int status) {
    return new LinkFailure(status, Status.SUCCESS);
  }

  static LinkFailure ofPeerRequest(int status) {
    return new LinkFailure(Status.FLUSHED, status);
  }
}
