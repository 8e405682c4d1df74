package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.CallClient;
import io.rdmaasync.CallOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.MemorySlice;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** {@code idle} waits for just the calls that hold its bytes, and does not look at the others. */
class IdleTest extends OnSoftware {
  /** Its server never greets, so calls wait until they are cancelled. */
  private CallClient stuckClient() {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var options =
        CallOptions.defaults()
            .withConnection(ConnectionOptions.defaults().withConnectTimeout(PATIENCE));
    return fabric.own(CallClient.to(fabric.client(), acceptor.localAddress(), options));
  }

  @Test
  void itWaitsForExactlyTheEarlierCallsThatOverlap() {
    record Held(int start, int end, CompletableFuture<?> call) {}
    record Question(List<Held> holders, CompletableFuture<Void> idle) {}
    var client = stuckClient();
    var memory = fabric.client().allocate(1024);
    var random = new SplittableRandom(1);
    var open = new ArrayList<Held>();
    var questions = new ArrayList<Question>();
    for (int i = 0; i < 3000; i++) {
      int start = 4 * random.nextInt(64);
      int end = start + random.nextInt(1 << random.nextInt(8));
      MemorySlice slice = memory.slice(start, end - start);
      if (random.nextInt(3) == 0) {
        var holders =
            open.stream().filter(h -> Math.max(h.start, start) < Math.min(h.end, end)).toList();
        questions.add(new Question(holders, client.idle(slice)));
      } else if (random.nextInt(40) > open.size()) {
        open.add(new Held(start, end, client.call(slice, slice, PATIENCE)));
      } else if (!open.isEmpty()) {
        open.remove(random.nextInt(open.size())).call.cancel(false);
      }
      for (var each = questions.iterator(); each.hasNext(); ) {
        Question question = each.next();
        if (question.holders.stream().allMatch(held -> held.call.isDone())) {
          await(question.idle);
          each.remove();
        } else {
          assertThat(question.idle).isNotDone();
        }
      }
    }
  }

  /** Scans would take twenty thousand million steps here, and never end in time. */
  @Test
  void itCanBeAskedForEachOfVeryManyCalls() {
    int calls = 100_000;
    var client = stuckClient();
    var memory = fabric.client().allocate(8 * calls + 8);
    for (int i = 0; i < calls; i++) {
      var _ = client.call(memory.slice(8L * calls, 8), memory.slice(8L * i, 8), PATIENCE);
    }

    for (int i = 0; i < calls; i++) {
      assertThat(client.idle(memory.slice(8L * i, 8)).isDone()).isFalse();
      assertThat(client.idle(memory.slice(8L * calls, 8)).isDone()).isFalse();
    }
  }
}
