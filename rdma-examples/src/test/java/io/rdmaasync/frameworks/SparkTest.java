package io.rdmaasync.frameworks;

import static io.rdmaasync.frameworks.Framework.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Spark with two executor JVMs. Each step fetches a shuffle of 400 MiB, and checks every byte. */
class SparkTest extends UnderAgent {
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  private record Step(
      long millis, long remoteBytes, long bytesToDisk, long failedTasks, long lostExecutors) {}

  private static Step step(Outcome outcome, String name) {
    long[] figures =
        figures(
            outcome,
            name,
            "(\\d+) ms, .*, (\\d+) remote bytes, (\\d+) to disk, (\\d+) failed tasks, (\\d+) lost");
    return new Step(figures[0], figures[1], figures[2], figures[3], figures[4]);
  }

  /**
   * Checks that the blocks went over RDMA in both directions. Both executors count each byte, but
   * the one that finishes first has not yet served the other's last task.
   */
  private static Step overRdma(Outcome outcome, String name) {
    Step step = step(outcome, name);
    assertThat(step.remoteBytes()).as("%s", outcome).isGreaterThan(100 << 20);
    assertThat(checkedAndOverRdma(outcome, name)[1])
        .as("%s", outcome)
        .isGreaterThan(step.remoteBytes() * 3 / 2);
    return step;
  }

  private Outcome shuffle(List<String> flags, Object... mainAndSteps) {
    return passed(start(SPARK, flags, mainAndSteps).finishWithin(PATIENCE));
  }

  @Test
  void aPauseCostsNothingAndAKilledExecutorsWorkIsRedone() {
    Outcome outcome =
        shuffle(withAgent(LOOPBACK), "SparkShuffle", "shuffle", "pause", "kill", "anew");
    assertThat(overRdma(outcome, "shuffle").failedTasks()).isZero();
    Step pause = overRdma(outcome, "pause");
    assertThat(pause.millis()).as("it waited for the executor").isGreaterThan(14_000);
    assertThat(pause.failedTasks() + pause.lostExecutors()).as("%s", outcome).isZero();
    assertThat(step(outcome, "kill").lostExecutors()).as("%s", outcome).isOne();
    assertThat(overRdma(outcome, "anew").failedTasks()).as("%s", outcome).isZero();
  }

  @Test
  void withAuthenticationAndBlocksFetchedToDisk() {
    List<String> flags =
        withAgent(
            LOOPBACK,
            "-Dspark.authenticate=true",
            "-Dspark.authenticate.secret=for-this-test",
            "-Dspark.network.maxRemoteBlockSizeFetchToMem=1m");
    Step step = overRdma(shuffle(flags, "SparkShuffle", "shuffle"), "shuffle");
    assertThat(step.bytesToDisk()).isEqualTo(step.remoteBytes());
    assertThat(step.failedTasks()).isZero();
  }

  @Test
  void theExamplePrintsBothFetchTimes() {
    var example = new ProcessBuilder(Framework.ROOT.resolve("bin/spark-example").toString());
    assertThat(passed(Running.process(example).finishWithin(PATIENCE)).out().lines())
        .satisfiesExactly(
            tcp -> assertThat(tcp).matches("TCP: +fetched in \\d+ ms.* 0 MiB went over RDMA"),
            rdma ->
                assertThat(rdma).matches("RDMA: fetched in \\d+ ms.* \\d{3} MiB went over RDMA"));
  }

  /** The lab has no network beyond its own address, so the list may hold every address. */
  @Test
  void itsBlockTransferOnSoftRoce() {
    var flags = List.of("-javaagent:" + jar, "-Dio.rdmaasync.peers=0.0.0.0/0");
    ProcessBuilder program = SPARK.command(work, flags, "SparkBlocks", "both");
    program.command().addAll(0, List.of(Framework.ROOT.resolve("bin/lab").toString(), "--"));
    Outcome outcome = passed(Running.process(program).finishWithin(PATIENCE));
    assertOverRdma(outcome, "blocks");
    assertThat(agentsLines(outcome)).singleElement().asString().endsWith("on device rxe0");
  }
}
