package io.rdmaasync.internal.frames;

import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.internal.runtime.Cores;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Holds a device's close and the JVM's exit while accepted bytes are on their way. A kernel goes on
 * sending for a socket whose process has ended. Here the process does the sending, so it must stay.
 *
 * <p>This class sets no time limit. Each delivery gives up by itself on a peer that makes no
 * progress.
 *
 * <p>The program's own shutdown hooks run beside the one here, and may outlast it. So the exit
 * closes nothing, and once {@link #isExiting} a write or close finishes only when it has delivered.
 */
public final class Deliveries {
  /** A connection that may hold accepted bytes. No method blocks, and each is safe to repeat. */
  interface Sender {
    /** Returns a future that ends when the domain may close. */
    CompletableFuture<?> beforeClose();

    /** Returns a future that ends when the JVM may halt. */
    CompletableFuture<?> beforeExit();
  }

  /** A sender that is delivering already. */
  record Closing(CompletableFuture<?> delivery) implements Sender {
    @Override
    public CompletableFuture<?> beforeClose() {
      return delivery;
    }

    @Override
    public CompletableFuture<?> beforeExit() {
      return delivery;
    }
  }

  private record Entry(@Nullable ProtectionDomain domain, Sender sender) {
    @SuppressWarnings("ReferenceEquality") // the very same handle
    boolean closesWith(ProtectionDomain closing) {
      return domain != null && (domain == closing || domain.device() == closing);
    }
  }

  private static final SpinLock LOCK = new SpinLock();
  private static final Set<Entry> ENTRIES = new HashSet<>();

  private static volatile boolean exiting;

  static {
    try {
      Runtime.getRuntime().addShutdownHook(new ExitHook());
    } catch (IllegalStateException _) {
      exiting = true;
    }
  }

  private Deliveries() {}

  public static boolean isExiting() {
    return exiting;
  }

  /** Holds the exit until a delivery that needs no device has ended. */
  public static void holdExit(CompletableFuture<?> delivery) {
    watch(null, new Closing(delivery), delivery);
  }

  /** Asks the sender before the exit and before the domain's close, until it has ended. */
  static void watch(@Nullable ProtectionDomain domain, Sender sender, CompletableFuture<?> ended) {
    var entry = new Entry(domain, sender);
    try (var _ = LOCK.hold()) {
      ENTRIES.add(entry);
    }
    LibraryThreads.whenDone(
        ended,
        (_, _) -> {
          try (var _ = LOCK.hold()) {
            ENTRIES.remove(entry);
          }
        });
  }

  /** Returns a future that finishes when the domain or device may close. It never fails. */
  public static CompletableFuture<?> beforeClosing(ProtectionDomain domain) {
    return allOf(
        entries().stream()
            .filter(entry -> entry.closesWith(domain))
            .<CompletableFuture<?>>map(entry -> entry.sender.beforeClose())
            .toList());
  }

  private static List<Entry> entries() {
    try (var _ = LOCK.hold()) {
      return new ArrayList<>(ENTRIES);
    }
  }

  private static CompletableFuture<?> allOf(List<CompletableFuture<?>> deliveries) {
    return CompletableFuture.allOf(deliveries.toArray(CompletableFuture<?>[]::new))
        .exceptionally(_ -> null);
  }

  private static final class ExitHook extends Thread {
    private volatile CompletableFuture<?> delivered = CompletableFuture.completedFuture(null);

    ExitHook() {
      super(null, null, "rdma-exit", 0, false);
    }

    /**
     * Runs on the thread that exits, which then joins this one. A virtual thread that waited there
     * might never get a carrier again, so it waits here, and keeps its carrier.
     */
    @Override
    public void start() {
      exiting = true;
      Shortage.persist(this::askSenders);
      if (delivered.isDone()) {
        return;
      }
      super.start();
      while (Thread.currentThread().isVirtual() && isAlive()) {
        Cores.offer();
      }
    }

    private void askSenders() {
      delivered =
          allOf(
              entries().stream()
                  .<CompletableFuture<?>>map(entry -> entry.sender.beforeExit())
                  .toList());
    }

    @Override
    public void run() {
      delivered.join();
      LimitedLog.flush(); // a delivery that gave up has said so
    }
  }
}
