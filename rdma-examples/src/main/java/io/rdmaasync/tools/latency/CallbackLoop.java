package io.rdmaasync.tools.latency;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Runs asynchronous steps one after another. The thread that completes one starts the next. */
final class CallbackLoop {
  private final Supplier<CompletableFuture<Boolean>> steps;
  private final CompletableFuture<Boolean> end = new CompletableFuture<>();

  private CallbackLoop(Supplier<CompletableFuture<Boolean>> steps) {
    this.steps = steps;
  }

  /** Starts steps until one yields false or fails, and waits for that. */
  static void run(Supplier<CompletableFuture<Boolean>> steps) {
    var loop = new CallbackLoop(steps);
    loop.advance();
    loop.end.join();
  }

  private void advance() {
    try {
      var step = steps.get();
      // Steps that are already done are handled in a loop. A callback on one would run at once, and
      // the stack would keep growing.
      while (step.isDone() && step.join()) {
        step = steps.get();
      }
      var _ =
          step.whenComplete(
              (more, error) -> {
                if (error != null) {
                  end.completeExceptionally(error);
                } else if (more) {
                  advance();
                } else {
                  end.complete(true);
                }
              });
    } catch (RuntimeException | Error e) {
      end.completeExceptionally(e);
    }
  }
}
