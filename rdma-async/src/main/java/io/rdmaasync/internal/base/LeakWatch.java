package io.rdmaasync.internal.base;

import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinCleaner;
import io.rdmaasync.internal.runtime.StackRoom;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Logs a resource that became unreachable without being closed. Only handles refer to a watch.
 *
 * <p>It frees nothing: a peer, or a segment that the user kept, may still be using the resource.
 */
public final class LeakWatch {
  private static final String TRACES_PROPERTY = "io.rdmaasync.leakTraces";
  private static final boolean TRACES = Boolean.getBoolean(TRACES_PROPERTY);
  private static final LimitedLog LOG =
      new LimitedLog(LoggerFactory.getLogger(LeakWatch.class), Level.WARN, 100);
  private static final SpinCleaner CLEANER = SpinCleaner.start("rdma-leak-watch");

  /** For a handle whose resource another object owns. */
  public static final LeakWatch NONE = new LeakWatch();

  private Cleaner.@Nullable Cleanable registration;

  private LeakWatch() {}

  public static LeakWatch of(Resource resource) {
    var watch = new LeakWatch();
    Cleaner.Cleanable registration = register(watch, resource, resource::isClosing);
    watch.registration = registration;
    // The cleaner holds the resource. One that leads back to its handle, as a queue pair under a
    // call server does, would stay for good if it ended without the handle's close.
    LibraryThreads.whenDone(resource.released(), (_, _) -> registration.clean());
    return watch;
  }

  /** The description is turned into text only for a warning, and must not refer to the handle. */
  public static LeakWatch of(Object description, BooleanSupplier isClosed) {
    var watch = new LeakWatch();
    watch.registration = register(watch, description, isClosed);
    return watch;
  }

  /**
   * Runs a handle's close, which must be safe to repeat, and during which the handle does not count
   * as dropped.
   */
  public void closing(Runnable close) {
    StackRoom.forCall();
    try {
      Shortage.persist(close);
      // Unregister now. Otherwise every closed lease of a busy pool would wait for the cleaner.
      if (registration != null) {
        registration.clean();
      }
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Warns if {@code handle} goes before {@code isClosed}, which must not refer to it, is true. */
  public static void watch(Object handle, String description, BooleanSupplier isClosed) {
    register(handle, description, isClosed);
  }

  private static Cleaner.Cleanable register(
      Object handle, Object description, BooleanSupplier isClosed) {
    Throwable place = TRACES ? new Throwable("it was made here") : null;
    return CLEANER.register(
        handle,
        () -> {
          if (!isClosed.getAsBoolean()) {
            LOG.write(
                ("The " + description + " was dropped without close(), and stays open.")
                    + " Use try-with-resources."
                    + (TRACES ? "" : " -D" + TRACES_PROPERTY + "=true shows where it was made."),
                place);
          }
        });
  }
}
