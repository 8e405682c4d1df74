package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.Status;

/** Puts a TCP link's queue pair into the error state. */
final class LinkFailure extends Exception {
  private static final long serialVersionUID = 1;

  /** For this end's oldest send. */
  final int localStatus;

  /** For the peer's oldest request that is not acknowledged; success to tell it nothing. */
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
