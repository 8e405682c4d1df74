package io.rdmaasync.bench;

import static io.rdmaasync.bench.Programs.MEBIBYTE;

import io.rdmaasync.Device;
import io.rdmaasync.bench.Turns.Target;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Running;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Calls, against the operations that they are made of, and against gRPC. */
final class CallRows {
  private static final String ONE_AT_A_TIME = "calls, 64 B, one at a time";
  private static final String SMALL = "calls, 64 B, 64 callers";
  private static final String LARGE = "calls, 1 MiB replies, 4 callers";
  private static final String LEASED = "calls, 1 MiB leases, 4 callers";
  private static final int SMALL_BYTES = 64;
  private static final int LARGE_BYTES = 1 << 20;
  private static final Duration TURN = Duration.ofMillis(700);

  private CallRows() {}

  static List<Fields> rows(Turns turns) {
    var rows = new ArrayList<Fields>();
    if (turns.wants(ONE_AT_A_TIME)) {
      rows.add(againstRawSends(turns));
    }
    if (turns.wants(SMALL)) {
      rows.add(againstGrpc(turns, SMALL, 64, SMALL_BYTES, Target.atLeast(4)));
    }
    if (turns.wants(LARGE)) {
      rows.add(againstGrpc(turns, LARGE, 4, LARGE_BYTES, Target.atLeast(2)));
    }
    if (turns.wants(LEASED)) {
      rows.add(againstOwnBuffers(turns));
    }
    return rows;
  }

  private static Fields againstOwnBuffers(Turns turns) {
    Fields row = Turns.row(LEASED, "soft, TCP", "calls/s");
    var leases =
        Programs.java(CallLoop.class, Device.SOFTWARE, 4, SMALL_BYTES, LARGE_BYTES, "leases");
    var buffers = Programs.java(CallLoop.class, Device.SOFTWARE, 4, SMALL_BYTES, LARGE_BYTES);
    try (var ours = WarmProgram.start(new ProcessBuilder(leases));
        var theirs = WarmProgram.start(new ProcessBuilder(buffers))) {
      return turns.compare(
          row,
          () -> ours.turn(TURN),
          "our calls into buffers",
          () -> theirs.turn(TURN),
          Target.atLeast(0.9));
    }
  }

  private static Fields againstRawSends(Turns turns) {
    Fields row = Turns.row(ONE_AT_A_TIME, "stand-in verbs", "us");
    var calls = Programs.java(CallLoop.class, "standin0", 1, SMALL_BYTES, SMALL_BYTES);
    var raw = Programs.java(MessageLoop.class, "raw", "echo", TURN.toMillis() / 1e3);
    try (var ours = WarmProgram.start(Programs.onStandIn(calls))) {
      return turns.compare(
          row,
          () -> 1e6 / ours.turn(TURN),
          "our raw sends",
          () -> 1e6 / Programs.figures(Programs.onStandIn(raw))[0],
          Target.atMost(2));
    }
  }

  private static Fields againstGrpc(
      Turns turns, String work, int callers, int replyBytes, Target target) {
    Fields row = Turns.row(work, "soft, TCP", "calls/s");
    var calls = Programs.java(CallLoop.class, Device.SOFTWARE, callers, SMALL_BYTES, replyBytes);
    try (var ours = WarmProgram.start(new ProcessBuilder(calls));
        var grpc = GrpcLoop.onLoopback(callers, SMALL_BYTES, replyBytes)) {
      return turns.compare(
          row, () -> ours.turn(TURN), "gRPC on loopback", () -> grpc.turn(TURN), target);
    }
  }

  /** Returns the row that needs a real verbs device. */
  static List<Fields> onVerbs(Turns turns) {
    Fields row;
    try (var device = Device.open()) {
      row = Turns.row(LARGE, Lab.describe(device.info()), "MiB/s");
    }
    try (var calls = Running.jar("call_bw --forever --bind", Running.HOST, 0);
        var writes = Running.jar("write_bw --forever --bind", Running.HOST, 0)) {
      mebibytes("call_bw", calls.port(), 3);
      mebibytes("write_bw", writes.port(), 1);
      return List.of(
          turns.compare(
              row,
              () -> mebibytes("call_bw", calls.port(), 0.2),
              "our write_bw",
              () -> mebibytes("write_bw", writes.port(), 0.2),
              Target.atLeast(0.9)));
    }
  }

  private static double mebibytes(String command, int port, double warmUp) {
    String flags = "--json --workers 4 --size 1MiB --duration 1 --warmup " + warmUp;
    Running client = Running.inJvm(command, flags, Running.HOST, port);
    return client.finish().succeeded().json().number("bytes_per_second") / MEBIBYTE;
  }
}
