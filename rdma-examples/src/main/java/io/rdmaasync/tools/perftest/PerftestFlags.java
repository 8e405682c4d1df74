package io.rdmaasync.tools.perftest;

import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.SharedFlags;
import io.rdmaasync.tools.report.Fields;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that concern perftest. They stay on the end that is given them. */
@FlagGroup(FlagGroup.Kind.OTHER_PROGRAMS)
public final class PerftestFlags {
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);
  private static final long MIN_COUNT = 5;
  private static final long MAX_COUNT = Integer.MAX_VALUE;

  /** The settings that a run with perftest cannot have, and why. */
  private static final Map<String, String> REFUSED =
      Map.of(
          "--verify",
          "perftest sends random bytes",
          "--duration",
          "both ends must know the count; give -n",
          "--bidirectional",
          "only one direction is implemented",
          "--repeat",
          "perftest's server ends after one run",
          "--compare-tcp",
          "perftest has no such test",
          "--pollers",
          "one poller serves such a run",
          "--run_infinitely",
          "both ends must know the count; give -n");

  @Option(
      names = "--perftest",
      description =
          "Talk to perftest's program of the same name, with its defaults. Without HOST, run the server.")
  private boolean peer;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "Give up on another program that is silent for this long. Default: 30.")
  private @Nullable Duration timeout;

  @Option(
      names = {"--report_gbits", "--report_gbit"},
      description =
          "Give the bandwidth in Gbit/s, not MiB/s, to --output and to a perftest server.")
  private boolean gigabits;

  /** Returns whether perftest is the other end. */
  public boolean isPeer() {
    return peer;
  }

  /** Returns how long another program may be silent. */
  public Duration timeout() {
    return timeout == null ? DEFAULT_TIMEOUT : timeout;
  }

  /** Returns whether a bandwidth is given in Gbit/s. */
  public boolean gigabits() {
    return gigabits;
  }

  /** Refuses by name what does not go with these flags. */
  public void check(
      ConnectionPlan plan, SharedFlags settings, boolean sweep, boolean anotherProgram) {
    Usage.require(
        timeout == null || anotherProgram,
        "--timeout is for --perftest and --rdmapp; two ends of ours watch each other");
    Usage.require(timeout().isPositive(), "--timeout must be more than 0");
    if (!peer) {
      return;
    }
    Fields given = settings.given();
    for (String flag : given.asMap().keySet()) {
      Usage.require(
          !REFUSED.containsKey(flag), flag + " does not go with --perftest: " + REFUSED.get(flag));
    }
    Usage.require(
        !sweep, "-a, lists and ranges do not go with --perftest; run each point on its own");
    Usage.require(
        plan.protocol() != Protocol.RDMA_CM,
        "-R does not go with --perftest: only its exchange over TCP is implemented");
    Usage.require(
        plan.clients() == 1 && !plan.forever(),
        "--perftest goes with neither --clients nor --forever");
    if (given.has("--count")) {
      Usage.range(
          "with --perftest, --count", Long.parseLong(given.text("--count")), MIN_COUNT, MAX_COUNT);
    }
  }
}
