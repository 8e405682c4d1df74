package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;

/**
 * The socket, {@link CreditLink} or rdma_cm link that a connection keeps open beside RDMA, over
 * which each side says that it is ending. No method blocks.
 */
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
   * Sends the goodbye, which says that this side will send no more, or returns false if the link
   * cannot. If it can, {@code sent} runs once the goodbye would reach the peer even if this process
   * ended.
   */
  boolean sayGoodbye(Runnable sent);

  /**
   * Closes the link, after any goodbye, and tells the peer why where it can. Later calls do
   * nothing.
   */
  void close(RdmaException cause);
}
