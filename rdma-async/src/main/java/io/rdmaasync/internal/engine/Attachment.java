package io.rdmaasync.internal.engine;

import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import java.util.List;

/** Ties something outside the engine, such as an acceptor, to the life of a domain. */
public final class Attachment {
  private final Resource resource;

  private Attachment(Resource resource) {
    this.resource = resource;
  }

  /**
   * Runs {@code onClose} once, when the domain or the attachment closes, and logs a warning if
   * {@code handle} is dropped before that. {@code onClose} must neither block nor refer to it.
   *
   * @throws RdmaException if the domain is closed
   */
  public static Attachment to(
      ProtectionDomain domain, Object handle, String description, Runnable onClose) {
    Domain parent = DomainHandle.domainOf(domain);
    var resource =
        new Resource(description) {
          @Override
          void onClose(RdmaException cause) {
            onClose.run();
          }

          @Override
          void release() {}
        };
    parent.pin();
    resource.attachTo(List.of(parent));
    parent.unpin();
    LeakWatch.watch(handle, description, resource::isClosing);
    return new Attachment(resource);
  }

  /** Runs {@code onClose} on this thread, unless it has run or is running. */
  public void close() {
    resource.beginClose();
  }
}
