package io.rdmaasync.bench;

import static io.rdmaasync.bench.Programs.MEBIBYTE;

import io.rdmaasync.Device;
import io.rdmaasync.bench.Turns.Target;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Running;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;

/** Our Netty channels, bare and under gRPC, against Netty's NIO transport on loopback. */
final class NettyRows {
  private static final String STAND_IN = "stand-in verbs";
  private static final String NIO = "NIO on loopback";
  private static final String STREAM = "Netty, stream of 64 KiB writes";
  private static final String BULK_STREAM = STREAM + ", against fixed buffers";
  private static final String IDLE = "Netty, 1,000 idle channels";
  private static final String RESTED =
      "Netty, 1,000 channels 15 s after 2 MiB, registered for each";
  private static final String LIMITED = "Netty, under ulimit -l 8192";
  private static final String CONNECTX = "stand-in, locking as ConnectX";
  private static final int WRITE_BYTES = 64 << 10;
  private static final Duration TURN = Duration.ofMillis(600);

  /**
   * A program that runs on either transport.
   *
   * @param command gives the program's command for a transport's name
   * @param inUnit turns the program's rate into the row's figure
   */
  private record Work(
      String name,
      Function<String, List<String>> command,
      String unit,
      DoubleUnaryOperator inUnit,
      Target target) {}

  private static final List<Work> WORK =
      List.of(
          new Work(
              "Netty, 64 B echo, round trip",
              transport -> Programs.java(NettyLoop.class, transport, "echo", 64),
              "us",
              rate -> 1e6 / rate,
              Target.atMost(0.19)),
          new Work(STREAM, NettyRows::streamer, "MiB/s", NettyRows::mebibytes, Target.atLeast(2)),
          grpc("64 B", 64, 1),
          grpc("1 MiB", 1 << 20, 1.2));

  private NettyRows() {}

  static List<Fields> rows(Turns turns) {
    var rows = new ArrayList<Fields>();
    for (Work work : WORK) {
      if (turns.wants(work.name())) {
        rows.add(againstNio(turns, work));
      }
    }
    if (turns.wants(BULK_STREAM)) {
      rows.add(
          againstOurs(
              turns,
              Turns.row(BULK_STREAM, STAND_IN, "MiB/s"),
              Programs.onStandIn(streamer("rdma")),
              "ours with 1 MiB buffers",
              "rdma-bulk"));
    }
    if (turns.wants(LIMITED)) {
      rows.addAll(limited(turns));
    }
    if (turns.wants(RESTED)) {
      Fields row = Turns.row(RESTED, STAND_IN, "KiB");
      var program = Programs.onStandIn(Programs.java(ChannelMemory.class, "rested", 1000));
      rows.add(Turns.alone(row, Programs.figures(program)[0], Target.atMost(64)));
    }
    if (turns.wants(IDLE)) {
      rows.addAll(idle());
    }
    return rows;
  }

  /** Returns the rows that need a real verbs device. */
  static List<Fields> onVerbs(Turns turns) {
    try (var server = Running.jar("send_bw --forever --bind", Running.HOST, 0)) {
      RealVerbs.ours("send_bw", WRITE_BYTES, server.port(), 2);
      return List.of(againstSendBw(turns, server.port()));
    }
  }

  private static Fields againstSendBw(Turns turns, int port) {
    Fields row;
    try (var device = Device.open()) {
      row = Turns.row(STREAM, Lab.describe(device.info()), "MiB/s");
    }
    try (var ours = WarmProgram.start(new ProcessBuilder(streamer("rdma")))) {
      return turns.compare(
          row,
          () -> mebibytes(ours.turn(Duration.ofSeconds(1))),
          "our send_bw",
          () -> RealVerbs.ours("send_bw", WRITE_BYTES, port, 0.2),
          Target.atLeast(0.85));
    }
  }

  private static Work grpc(String size, int bytes, double target) {
    return new Work(
        "gRPC, " + size + " each way, 16 callers",
        transport -> Programs.java(GrpcLoop.class, transport, 16, bytes, bytes),
        "calls/s",
        rate -> rate,
        Target.atLeast(target));
  }

  private static List<String> streamer(String transport) {
    return Programs.java(NettyLoop.class, transport, "stream", WRITE_BYTES);
  }

  private static double mebibytes(double writes) {
    return writes * WRITE_BYTES / MEBIBYTE;
  }

  private static Fields againstNio(Turns turns, Work work) {
    Fields row = Turns.row(work.name(), STAND_IN, work.unit());
    try (var ours = WarmProgram.start(Programs.onStandIn(work.command().apply("rdma")));
        var nio = WarmProgram.start(new ProcessBuilder(work.command().apply("nio")))) {
      return turns.compare(
          row,
          () -> work.inUnit().applyAsDouble(ours.turn(TURN)),
          NIO,
          () -> work.inUnit().applyAsDouble(nio.turn(TURN)),
          work.target());
    }
  }

  /** Compares a stream with one of ours that is set up otherwise. */
  private static Fields againstOurs(
      Turns turns, Fields row, ProcessBuilder program, String peer, String peersTransport) {
    try (var ours = WarmProgram.start(program);
        var theirs = WarmProgram.start(Programs.onStandIn(streamer(peersTransport)))) {
      return turns.compare(
          row,
          () -> mebibytes(ours.turn(TURN)),
          peer,
          () -> mebibytes(theirs.turn(TURN)),
          Target.atLeast(0.9));
    }
  }

  private static List<Fields> limited(Turns turns) {
    Fields count = Turns.row(LIMITED + ", as many as connect", CONNECTX, "channels");
    List<String> connecting = Programs.java(ChannelMemory.class, "most");
    // The connection that meets the limit is logged as a warning, which would fail the row.
    connecting.add(1, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error");
    double most = Programs.figures(underLimit(connecting))[0];
    return List.of(
        Turns.alone(count, most, Target.atLeast(100)),
        againstOurs(
            turns,
            Turns.row(LIMITED + ", a stream among 100 channels", CONNECTX, "MiB/s"),
            underLimit(Programs.java(NettyLoop.class, "rdma", "stream", WRITE_BYTES, 100)),
            "ours alone",
            "rdma"));
  }

  private static ProcessBuilder underLimit(List<String> java) {
    var command = new ArrayList<>(List.of("prlimit", "--memlock=" + (8 << 20)));
    if (System.getProperty("user.name").equals("root")) {
      command.addAll(List.of("setpriv", "--bounding-set=-ipc_lock", "--"));
    }
    command.addAll(java);
    ProcessBuilder program = Programs.onStandIn(command);
    program.environment().put("STANDIN_LOCKS_PAGES", "1");
    return program;
  }

  private static List<Fields> idle() {
    Fields memory = Turns.row(IDLE + ", each", "soft, TCP", "KiB");
    Fields time = Turns.row(IDLE + ", in all", "soft, TCP", "% core");
    // Idle processes do not disturb one another.
    var theirs = Tasks.start("idle", () -> idleFigures("nio"));
    double[] ours = idleFigures("soft");
    double[] nio = theirs.join();
    // NIO's channels take less memory than the JIT frees meanwhile, so they give no figure.
    return List.of(
        Turns.alone(memory, ours[0], Target.atMost(64)),
        Turns.alone(time, ours[1], Target.atMost(2)).put("peer", NIO).put("theirs", nio[1]));
  }

  private static double[] idleFigures(String transport) {
    List<String> command = Programs.java(IdleChannels.class, transport, 1000);
    command.addAll(1, IdleChannels.JVM_FLAGS);
    return Programs.figures(new ProcessBuilder(command));
  }
}
