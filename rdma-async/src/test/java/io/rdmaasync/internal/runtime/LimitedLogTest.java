package io.rdmaasync.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.slf4j.event.EventRecordingLogger;
import org.slf4j.event.Level;
import org.slf4j.event.SubstituteLoggingEvent;
import org.slf4j.helpers.SubstituteLogger;

class LimitedLogTest {
  private static final long MINUTE = Duration.ofMinutes(1).toNanos();

  private static LimitedLog twoAMinute(Queue<SubstituteLoggingEvent> written) {
    var logger = new EventRecordingLogger(new SubstituteLogger("test", written, false), written);
    return new LimitedLog(logger, Level.WARN, 2);
  }

  @Test
  void linesPastTheLimitAreCountedInTheNextMinutesFirst() {
    var written = new ConcurrentLinkedQueue<SubstituteLoggingEvent>();
    LimitedLog log = twoAMinute(written);

    for (int i = 0; i < 5; i++) {
      assertThat(log.write("line " + i, null, i)).isEqualTo(i < 2);
    }
    LimitedLog.flush();
    log.write("later", null, MINUTE);
    LimitedLog.flush();

    assertThat(written)
        .extracting(SubstituteLoggingEvent::getMessage)
        .containsExactly(
            "line 0",
            "line 1 (for up to a minute, more are left out)",
            "later (3 such lines were left out before this one)");
  }

  @Test
  void nothingPilesUpBehindAStuckAppender() {
    var works = new CompletableFuture<Boolean>();
    @SuppressWarnings("serial")
    var written =
        new ConcurrentLinkedQueue<SubstituteLoggingEvent>() {
          @Override
          public boolean add(SubstituteLoggingEvent event) {
            return works.join() && super.add(event);
          }
        };
    LimitedLog log = twoAMinute(written);

    for (int minute = 0; minute < 10; minute++) {
      log.write("line", null, minute * MINUTE);
    }
    works.complete(true);
    LimitedLog.flush();

    assertThat(written).hasSize(2);
  }
}
