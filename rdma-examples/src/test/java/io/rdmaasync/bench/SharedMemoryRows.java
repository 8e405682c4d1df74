package io.rdmaasync.bench;

import static io.rdmaasync.bench.SoftwareDevice.MEAN_MICROSECONDS;
import static io.rdmaasync.bench.SoftwareDevice.MESSAGES_PER_SECOND;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.bench.Turns.Target;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Running;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The software device between two processes in shared memory, against UCX, epoll and its own TCP.
 */
final class SharedMemoryRows {
  private static final String PATH = "shared-memory";
  private static final String ON = "soft, shared memory";
  private static final String UCX = "posix,cma";
  private static final String TCP = "ours over TCP";
  private static final String CROWDED = ", every core busy";
  private static final Duration TURN = Duration.ofMillis(600);
  private static final int IDLE_CONNECTIONS = 200;

  /** A row's work, and how to measure it given the row's description. */
  private record Row(String work, String unit, Function<Fields, Fields> measure) {}

  private final Turns turns;

  private SharedMemoryRows(Turns turns) {
    this.turns = turns;
  }

  static List<Fields> rows(Turns turns) {
    var rows = new SharedMemoryRows(turns);
    return Stream.of(rows.bandwidth(), rows.latency(), rows.layers(), rows.idle())
        .flatMap(List::stream)
        .toList();
  }

  /** A figure from another path must not pass for one of this. */
  static void requireSharedMemory(ConnectionInfo.Path path) {
    if (path != ConnectionInfo.Path.SHARED_MEMORY) {
      throw new IllegalStateException("a connection took the path " + path + "; is /dev/shm full?");
    }
  }

  private List<Fields> measure(Row... rows) {
    return Stream.of(rows)
        .filter(row -> turns.wants(row.work()))
        .map(row -> row.measure().apply(Turns.row(row.work(), ON, row.unit())))
        .toList();
  }

  private List<Fields> bandwidth() {
    DoubleSupplier large =
        () -> 2 * SoftwareDevice.ucx(UCX, "tag_bw -s 2097152 -n 3000 -w 200")[MESSAGES_PER_SECOND];
    try (var server = Running.jar("send_bw -d soft --forever --bind", Running.HOST, 0)) {
      String command = "send_bw " + Running.HOST + " " + server.port();
      String small = command + " --size 64 --depth 32";
      return measure(
          new Row(
              "send_bw, 2 MiB, 1 worker, depth 4",
              "MiB/s",
              row ->
                  turns.compare(
                      row,
                      mebibytes(command + " --workers 1 --depth 4"),
                      "UCX tag_bw",
                      large,
                      Target.atLeast(1))),
          new Row(
              "send_bw, 2 MiB, 4 workers",
              "MiB/s",
              row ->
                  turns.compare(row, mebibytes(command), "UCX tag_bw", large, Target.atLeast(0.8))),
          new Row(
              "send_bw, 2 MiB" + CROWDED,
              "MiB/s",
              row ->
                  crowded(row, mebibytes(command), mebibytes(onTcp(command)), Target.atLeast(1))),
          new Row(
              "send_bw, 64 B, 1 worker, depth 32",
              "Mop/s",
              row -> againstSmallUcx(row, millions(small + " --workers 1"), 0.5)),
          new Row(
              "send_bw, 64 B, 4 workers, depth 32",
              "Mop/s",
              row -> againstSmallUcx(row, millions(small), 0.5)));
    }
  }

  private Fields againstSmallUcx(Fields row, DoubleSupplier ours, double target) {
    return turns.compare(
        row,
        ours,
        "UCX tag_bw",
        () -> SoftwareDevice.ucx(UCX, "tag_bw -s 64 -n 4000000")[MESSAGES_PER_SECOND] / 1e6,
        Target.atLeast(target));
  }

  private List<Fields> latency() {
    DoubleSupplier ucx = () -> SoftwareDevice.ucx(UCX, "tag_lat -s 8 -n 700000")[MEAN_MICROSECONDS];
    try (var server = Running.jar("send_lat -d soft --forever --bind", Running.HOST, 0)) {
      String command = "send_lat --size 8 " + Running.HOST + " " + server.port();
      return measure(
          new Row(
              "send_lat, 8 B, mean one way",
              "us",
              row -> turns.compare(row, micros(command), "UCX tag_lat", ucx, Target.atMost(2))),
          new Row(
              "send_lat, 8 B" + CROWDED,
              "us",
              row -> crowded(row, micros(command), micros(onTcp(command)), Target.atMost(1))));
    }
  }

  /** Compares the two paths beside as many CPU-bound processes as there are cores. */
  private Fields crowded(Fields row, DoubleSupplier ours, DoubleSupplier tcp, Target target) {
    var busy = new ArrayList<Running>();
    try {
      while (busy.size() < Runtime.getRuntime().availableProcessors()) {
        busy.add(Running.program("sha256sum /dev/zero"));
      }
      return turns.compare(row, ours, TCP, tcp, target);
    } finally {
      busy.forEach(Running::close);
    }
  }

  private static String onTcp(String command) {
    return command + " --no-shared-memory";
  }

  private static DoubleSupplier mebibytes(String command) {
    return figure(command, "bytes_per_second", Programs.MEBIBYTE);
  }

  private static DoubleSupplier millions(String command) {
    return figure(command, "messages_per_second", 1e6);
  }

  private static DoubleSupplier micros(String command) {
    return figure(command, "mean_ns", 1000);
  }

  private static DoubleSupplier figure(String command, String field, double unit) {
    Supplier<Fields> turn = SoftwareDevice.warmedUp(command);
    String path = command.endsWith(onTcp("")) ? "tcp" : PATH;
    return () -> {
      Fields result = turn.get();
      if (!result.text("path").equals(path)) {
        throw new IllegalStateException("'" + command + "' did not take the path " + path);
      }
      return result.number(field) / unit;
    };
  }

  private List<Fields> layers() {
    return measure(
        new Row(
            "channel, 64 B stream",
            "Mop/s",
            row -> {
              try (var ours = start(ChannelStream.class)) {
                return againstSmallUcx(row, () -> ours.turn(TURN) / 1e6, 1);
              }
            }),
        new Row(
            "Netty, 64 B echo, round trip",
            "us",
            row ->
                againstEpoll(
                    row,
                    name -> start(NettyLoop.class, name, "echo", 64),
                    rate -> 1e6 / rate,
                    Target.atMost(0.25))),
        grpc("64 B", 64),
        grpc("1 MiB", 1 << 20));
  }

  private Row grpc(String size, int bytes) {
    return new Row(
        "gRPC, " + size + " each way, 16 callers",
        "calls/s",
        row ->
            againstEpoll(
                row,
                name -> start(GrpcLoop.class, name, 16, bytes, bytes),
                rate -> rate,
                Target.atLeast(1.2)));
  }

  private static WarmProgram start(Class<?> main, Object... arguments) {
    return WarmProgram.start(new ProcessBuilder(Programs.java(main, arguments)));
  }

  private Fields againstEpoll(
      Fields row,
      Function<String, WarmProgram> program,
      DoubleUnaryOperator inUnit,
      Target target) {
    try (var ours = program.apply(PATH);
        var epoll = program.apply("epoll")) {
      return turns.compare(
          row,
          () -> inUnit.applyAsDouble(ours.turn(TURN)),
          "epoll on loopback",
          () -> inUnit.applyAsDouble(epoll.turn(TURN)),
          target);
    }
  }

  private List<Fields> idle() {
    String work = "idle, " + IDLE_CONNECTIONS + " connections";
    if (!turns.wants(work)) {
      return List.of();
    }
    Fields memory = Turns.row(work + ", each end", ON, "KiB");
    Fields time = Turns.row(work + ", in all", ON, "% core");
    // Idle processes do not disturb one another.
    var overTcp = Tasks.start("idle", () -> idleFigures("tcp"));
    double[] ours = idleFigures(PATH);
    double[] tcp = overTcp.join();
    return List.of(
        Turns.alone(memory, ours[0], Target.atMost(64)),
        Turns.alone(time, ours[1], Target.atMost(Math.round(tcp[1] * 100) / 100.0))
            .put("peer", TCP)
            .put("theirs", tcp[1]));
  }

  private static double[] idleFigures(String path) {
    List<String> command = Programs.java(IdleLinks.class, path, IDLE_CONNECTIONS);
    command.addAll(1, IdleChannels.JVM_FLAGS);
    return Programs.figures(new ProcessBuilder(command));
  }
}
