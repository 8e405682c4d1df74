package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.testing.Jvm;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A virtual thread that posts and polls never gives up its carrier, whatever other threads do with
 * the device meanwhile. It might not get one again, and it holds the locks of those that poll.
 */
class KeepsItsCarrierTest {
  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void whileOthersTransferConnectAndClose(Node.Way way) throws Exception {
    ProcessBuilder command = Jvm.of(OneCarrier.class.getName(), way.name());
    command.command().add(1, "-Djdk.virtualThreadScheduler.parallelism=1");
    Process process = command.redirectErrorStream(true).start();
    try {
      assertThat(process.waitFor(Await.PATIENCE)).isTrue();
      assertThat(process.exitValue()).as(process.inputReader().readAllAsString()).isZero();
    } finally {
      process.destroyForcibly();
    }
  }

  static final class OneCarrier {
    private static final int[] SIZES = {8, 8, 8, 8, 20_000, 100_000};

    private OneCarrier() {}

    public static void main(String[] arguments) throws InterruptedException {
      Thread.setDefaultUncaughtExceptionHandler(
          (_, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
          });
      Node.Way way = Node.Way.valueOf(arguments[0]);
      var left = new Node(way);
      var right = new Node(way);
      Node.Pairs pairs = Node.connect(way, left.pair(), right.pair());
      var source = left.memory(100_000);
      var target = right.memory(100_000, Access.REMOTE_WRITE);
      IntConsumer write =
          count -> {
            for (int i = 0; i < count; i++) {
              Node.post(
                  pairs.a(), i, Opcode.WRITE, target, source.slice(0, SIZES[i % SIZES.length]));
              while (left.spin().id() != i) {
                // Those of the other thread's connections are not wanted.
              }
            }
          };
      Thread.ofPlatform().daemon().start(() -> churn(way, left, right));
      // Loading classes may block, so all that will run has run before.
      Thread.startVirtualThread(() -> write.accept(300)).join();

      var lostIt = new AtomicBoolean();
      Thread.startVirtualThread(
              () -> {
                Thread.startVirtualThread(() -> lostIt.set(true));
                write.accept(3000);
                if (lostIt.get()) {
                  throw new AssertionError("another virtual thread got the carrier");
                }
                Runtime.getRuntime().halt(0);
              })
          .join();
    }

    private static void churn(Node.Way way, Node left, Node right) {
      while (true) {
        Node.Pairs pairs = Node.connect(way, left.pair(), right.pair());
        for (int i = 0; i < 200; i++) {
          Node.receive(pairs.a().receives(), -1);
        }
        LockSupport.parkNanos(1_000_000);
        left.close(pairs.a());
        right.close(pairs.b());
      }
    }
  }
}
