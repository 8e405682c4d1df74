package io.rdmaasync.internal.soft;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.conformance.Fabric;
import java.util.HashSet;
import org.junit.jupiter.api.Test;

/** The JVM interrupts a thread that is copying into a shared arena as its owner closes it. */
class InterruptTest {
  @Test
  void theDevicesThreadsCanSleepAgainAndGoOnWorking() {
    var others = Thread.getAllStackTraces().keySet();
    try (var fabric = Fabric.named("tcp")) {
      var pair = fabric.connect();
      var threads = new HashSet<>(Thread.getAllStackTraces().keySet());
      threads.removeAll(others);
      threads.removeIf(thread -> !thread.getName().matches("rdma-(soft|cq-poller)-.*"));
      assertThat(threads).hasSizeGreaterThanOrEqualTo(3);

      for (Thread thread : threads) {
        thread.interrupt();
        until(thread.getName() + " has dropped the interrupt", () -> !thread.isInterrupted());
      }
      var received = pair.server().recv(LocalMemory.empty());
      await(pair.client().send(LocalMemory.empty()));
      assertThat(await(received).length()).isZero();
    }
  }
}
