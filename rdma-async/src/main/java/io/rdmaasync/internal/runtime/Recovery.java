package io.rdmaasync.internal.runtime;

import org.slf4j.Logger;

/**
 * Lets a thread go on after an error that nothing else caught. Keep it in a field: a string literal
 * in the {@code catch} block would need heap when it is first reached, and could end the thread.
 */
public final class Recovery {
  private final Logger log;
  private final String failure;

  /** Makes one that logs {@code failure} each time. */
  public Recovery(Logger log, String failure) {
    this.log = log;
    this.failure = failure;
    Shortage.hasHeap(); // loads that class while there is room to
  }

  /** Waits until the heap has room, and logs the error. It never throws. */
  public void after(Throwable error) {
    Shortage.pause(); // the error may well repeat
    Shortage.awaitHeap();
    try {
      if (Shortage.isOutOfMemory(error)) {
        log.warn("{}: {}", failure, Shortage.explain(error).getMessage());
      } else {
        log.error(failure, error);
      }
    } catch (RuntimeException | Error e) {
      // There is nowhere else to report it.
    }
  }
}
