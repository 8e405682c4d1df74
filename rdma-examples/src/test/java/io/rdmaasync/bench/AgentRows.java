package io.rdmaasync.bench;

import static io.rdmaasync.bench.Programs.MEBIBYTE;
import static io.rdmaasync.frameworks.Framework.FLIGHT;
import static io.rdmaasync.frameworks.Framework.NETTY;
import static io.rdmaasync.frameworks.Framework.SPARK;

import io.rdmaasync.bench.Turns.Target;
import io.rdmaasync.frameworks.Framework;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;

/** Unchanged programs under the agent, against the same programs on Netty's epoll transport. */
final class AgentRows {
  private static final String SHARED_MEMORY = "soft, shared memory";
  private static final String EPOLL = "epoll on loopback";
  private static final Duration TURN = Duration.ofSeconds(1);
  private static final List<String> STOCK = List.of();
  private static final List<String> ON_RDMA = Framework.agentFlags(Framework.AGENT, "127.0.0.0/8");

  /** Nothing uses this address, so the agent leaves every connection on TCP. */
  private static final List<String> ON_TCP = Framework.agentFlags(Framework.AGENT, "127.9.9.9");

  private final Turns turns;
  private final Path work;
  private final List<Fields> rows = new ArrayList<>();

  private AgentRows(Turns turns, Path work) {
    this.turns = turns;
    this.work = work;
  }

  static List<Fields> rows(Turns turns) {
    try {
      Path work = Files.createTempDirectory("rdma-async-bench");
      try {
        return new AgentRows(turns, work).measure();
      } finally {
        try (var files = Files.walk(work)) {
          files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private List<Fields> measure() {
    fetches("Spark, fetches of 1 MiB blocks", SPARK, "SparkBlocks");
    fetches("Flight, DoGet of 1 MiB batches", FLIGHT, "FlightCases");
    String job = "Spark, a job that shuffles 400 MiB";
    if (turns.wants(job)) {
      compare(
          Turns.row(job, SHARED_MEMORY, "ms"),
          ON_RDMA,
          flags -> SPARK.command(work, flags, "SparkShuffle", "turns"),
          rate -> 1000 / rate,
          Target.atMost(1));
    }
    leftOnTcp("64 B", 64);
    leftOnTcp("1 MiB", 1 << 20);
    return rows;
  }

  /** Each side has a server process and a client process. */
  private void fetches(String name, Framework framework, String program) {
    if (!turns.wants(name)) {
      return;
    }
    Fields row = Turns.row(name, SHARED_MEMORY, "MiB/s");
    try (var ours = Running.process(framework.command(work, ON_RDMA, program, "server"));
        var stock = Running.process(framework.command(work, STOCK, program, "server"))) {
      compare(
          row,
          ON_RDMA,
          flags ->
              framework.command(
                  work, flags, program, "turns", (flags.isEmpty() ? stock : ours).port()),
          rate -> rate / MEBIBYTE,
          Target.atLeast(1.3));
      ours.awaitErr("go over RDMA");
    }
  }

  private void leftOnTcp(String size, int bytes) {
    String name = "left on TCP, " + size + " echo, round trip";
    if (turns.wants(name)) {
      compare(
          Turns.row(name, "epoll, under the agent", "us"),
          ON_TCP,
          flags -> NETTY.command(work, flags, "Echo", "epoll", "turns", bytes),
          rate -> 1e6 / rate,
          Target.atMost(1));
    }
  }

  private void compare(
      Fields row,
      List<String> agent,
      Function<List<String>, ProcessBuilder> program,
      DoubleUnaryOperator inUnit,
      Target target) {
    try (var ours = WarmProgram.start(program.apply(agent));
        var stock = WarmProgram.start(program.apply(STOCK))) {
      rows.add(
          turns.compare(
              row,
              () -> inUnit.applyAsDouble(ours.turn(TURN)),
              EPOLL,
              () -> inUnit.applyAsDouble(stock.turn(TURN)),
              target));
    }
  }
}
