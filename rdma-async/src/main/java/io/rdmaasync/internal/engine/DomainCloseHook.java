package io.rdmaasync.internal.engine;

import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.base.Resource;
import java.util.List;

/** Ties something outside the engine, such as an acceptor, to the life of a domain. */
public final class DomainCloseHook {
  private final Resource resource;

  private DomainCloseHook(Resource resource) {
    this.resource = resource;
  }

  /**
   * Runs {@code onClose} once, when the domain or the attachment closes, and logs a warning if
   * {@code handle} is dropped before that. {@code onClose} must neither block nor refer to it.
   *
   * @throws RdmaException if the domain is closed
   */
  public static DomainCloseHook to(
      ProtectionDomain domain, Object handle, String description, Runnable onClose) {
    Domain parent = DomainHandle.domainOf(domain);
    var resource =
        new Resource(description) {
          @Override
          protected void onClose(RdmaException cause) {
            onClose.run();
          }

          @Override
          protected void release() {}
        };
    parent.pin();
    resource.attachTo(List.of(parent));
    parent.unpin();
    LeakWatch.watch(handle, description, resource::isClosing);
    return new DomainCloseHook(resource);
  }

  /** Runs {@code onClose} on this thread, unless it has run or is running. */
  public void close() {
    resource.beginClose();
  }
}
