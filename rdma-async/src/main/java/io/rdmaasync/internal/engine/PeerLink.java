package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;

/** What a connection keeps open beside RDMA, to talk about its end. No method blocks. */
public interface PeerLink {
  /** For a peer that nothing but RDMA connects us to. */
  PeerLink NONE =
      new PeerLink() {
        @Override
        public boolean sayGoodbye(Runnable sent) {
          return false;
        }

        @Override
        public void close(RdmaException cause) {}
      };

  /**
   * Tells the peer that this side has sent its last, or returns false if the link cannot. If it
   * can, {@code sent} runs once the goodbye would reach the peer even if this process ended.
   */
  boolean sayGoodbye(Runnable sent);

  /**
   * Closes the link, after any goodbye, and tells the peer why where it can. Later calls do
   * nothing.
   */
  void close(RdmaException cause);
}
