package io.rdmaasync.internal.engine;

import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/** Ties something outside the engine, such as an acceptor, to the life of a domain. */
public final class DomainCloseHook {
  private final Resource resource;

  private DomainCloseHook(Resource resource) {
    this.resource = resource;
  }

  /**
   * Runs {@code onClose} when the domain or the hook closes or the device is gone, and again only
   * if it ran out of heap. The domain is not released before its stage has finished. It must
   * neither block nor refer to {@code handle}, which is logged if it is dropped first.
   *
   * @throws RdmaException if the domain is closed
   */
  public static DomainCloseHook to(
      ProtectionDomain domain,
      Object handle,
      String description,
      Function<RdmaException, CompletionStage<?>> onClose) {
    Domain parent = DomainHandle.domainOf(domain);
    var resource =
        new Resource(description) {
          @Override
          protected void onClose(RdmaException cause) {
            LibraryThreads.whenDone(onClose.apply(cause), (_, _) -> unpin());
          }

          @Override
          protected void onPortFault(RdmaException cause) {
            // A port that is down may return, but nobody can connect to a device that is gone.
            if (parent.device.provider.isGone()) {
              beginClose(cause);
            }
          }

          @Override
          protected void release() {}
        };
    resource.pin();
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
