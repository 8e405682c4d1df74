package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.inParallel;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.LocalMemory;
import java.util.ArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** What holds while threads in {@code join()} poll in the poller's place. */
class WaiterPollingTest {
  @ConformanceTest
  void joinersStagesTimeOutsAndSleepKeepEveryRule(Fabric fabric) {
    new JoinRace(fabric.connect(), fabric.scale(600, 60)).run();
  }

  @ConformanceTest
  void everyJoinEndsWhenTheDeviceClosesUnderIt(Fabric fabric) {
    new JoinRace(fabric.connect(), fabric.scale(300, 20)).runUntilClosedBy(fabric.client()::close);
  }

  @ConformanceTest
  void thePollerResumesWhenTheLastWaiterJustLeaves(Fabric fabric) {
    var pair = fabric.connect();
    var target = fabric.own(fabric.server().allocate(8, Access.REMOTE_WRITE)).remote();
    for (int round = 0; round < fabric.scale(10, 2); round++) {
      var arrival = pair.client().recv(LocalMemory.empty());
      for (int i = 0; i < fabric.scale(300, 20); i++) {
        pair.client().write(LocalMemory.empty(), target).join();
      }
      pair.server().send(LocalMemory.empty()).join();
      Await.until("the receive has finished with nobody waiting", arrival::isDone);
    }
  }

  @ConformanceTest
  void workersThatNeverParkLeaveOtherVirtualThreadsATurn(Fabric fabric) {
    var pair = fabric.connect();
    var target = fabric.own(fabric.server().allocate(8, Access.REMOTE_WRITE)).remote();
    var stop = new AtomicBoolean();
    var writes = new AtomicLong();
    var writesInEachNap = new ArrayList<Long>();
    int workers = 8 * Runtime.getRuntime().availableProcessors();
    inParallel(
        workers + 1,
        worker -> {
          while (!stop.get()) {
            if (worker < workers) {
              pair.client().write(LocalMemory.empty(), target).join();
              writes.incrementAndGet();
            } else {
              long before = writes.get();
              LockSupport.parkNanos(5_000_000);
              writesInEachNap.add(writes.get() - before);
              stop.set(writesInEachNap.size() == 21);
            }
          }
        });

    // A nap and a time slice are 15 ms, in which no machine finishes this many. Work is counted,
    // and not time, so that a busy machine does not matter.
    assertThat(writesInEachNap.stream().sorted().toList().get(10)).isLessThan(150_000);
  }
}
