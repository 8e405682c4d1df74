package io.rdmaasync.frameworks;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** Starts programs in a folder outside the checkout, under a copy of the agent that is there. */
@Tag("frameworks")
abstract class UnderAgent {
  static final String LOOPBACK = "127.0.0.0/8";
  static final String PREFIX = "rdma-async agent: ";
  private static final List<String> QUICK_START =
      List.of("-ea", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

  @TempDir Path work;
  Path jar;

  @BeforeEach
  void copyTheAgent() throws IOException {
    jar = Files.copy(Framework.AGENT, work.resolve("rdma-async-agent.jar"));
  }

  List<String> withoutAgent(String... more) {
    var flags = new ArrayList<>(QUICK_START);
    flags.addAll(List.of(more));
    return flags;
  }

  List<String> withAgent(String peers, String... more) {
    List<String> flags = withoutAgent(more);
    flags.addAll(0, Framework.agentFlags(jar, peers));
    return flags;
  }

  Running start(Framework framework, List<String> flags, Object... mainAndArguments) {
    return Running.process(framework.command(work, flags, mainAndArguments));
  }

  Outcome run(Framework framework, List<String> flags, Object... mainAndArguments) {
    return passed(start(framework, flags, mainAndArguments).finish());
  }

  /** Frameworks warn of this and that, so only the exit code counts. */
  static Outcome passed(Outcome outcome) {
    assertThat(outcome.exitCode()).as("%s", outcome).isZero();
    return outcome;
  }

  static List<String> agentsLines(Outcome outcome) {
    return outcome.err().lines().filter(line -> line.startsWith(PREFIX)).toList();
  }

  /** Returns the numbers that the groups of a pattern find in a line of the output. */
  static long[] figures(Outcome outcome, String name, String pattern) {
    Matcher line =
        Pattern.compile("(?m)^" + Pattern.quote(name) + ": " + pattern).matcher(outcome.out());
    assertThat(line.find()).as("a line for %s in %s", name, outcome).isTrue();
    var figures = new long[line.groupCount()];
    for (int i = 0; i < figures.length; i++) {
      figures[i] = Long.parseLong(line.group(i + 1));
    }
    return figures;
  }

  /** Returns the bytes that a case has checked, and those that the device counted meanwhile. */
  static long[] checkedAndOverRdma(Outcome outcome, String name) {
    return figures(outcome, name, "([1-9]\\d*) bytes checked, (\\d+) over RDMA");
  }

  static void assertOverRdma(Outcome outcome, String name) {
    long[] bytes = checkedAndOverRdma(outcome, name);
    assertThat(bytes[1]).as("%s in %s", name, outcome).isGreaterThanOrEqualTo(bytes[0]);
  }

  static void assertOverTcp(Outcome outcome, String name) {
    assertThat(checkedAndOverRdma(outcome, name)[1]).as("%s in %s", name, outcome).isZero();
  }
}
