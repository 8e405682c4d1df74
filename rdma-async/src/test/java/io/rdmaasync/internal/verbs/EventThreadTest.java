package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.glue.LibcConstants.EFD_CLOEXEC;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Library;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("standin")
class EventThreadTest {
  @Test
  void itOutlivesAHandlerThatRunsOutOfMemory() throws Exception {
    Library.C.require();
    int alwaysReadable = Libc.eventfd(1, EFD_CLOEXEC);
    var calls = new AtomicInteger();
    Runnable readOne =
        () -> {
          if (calls.incrementAndGet() == 1) {
            throw new OutOfMemoryError("for the test");
          }
        };
    var thread = new EventThread("events", alwaysReadable, readOne, () -> {}, () -> {});
    thread.start();
    try {
      until("it reads again", () -> calls.get() > 1);
    } finally {
      thread.close();
      Libc.close(alwaysReadable);
    }
  }

  @Test
  void itKeepsNoThreadLocalOfTheThreadThatOpenedTheDevice() throws Exception {
    Library.C.require();
    int alwaysReadable = Libc.eventfd(1, EFD_CLOEXEC);
    var local = new InheritableThreadLocal<String>();
    var seen = new CompletableFuture<String>();
    local.set("the caller's");
    var thread =
        new EventThread(
            "events", alwaysReadable, () -> seen.complete(local.get()), () -> {}, () -> {});
    thread.start();
    try {
      until("it reads", seen::isDone);
      assertThat(seen.join()).isNull();
    } finally {
      local.remove();
      thread.close();
      Libc.close(alwaysReadable);
    }
  }
}
