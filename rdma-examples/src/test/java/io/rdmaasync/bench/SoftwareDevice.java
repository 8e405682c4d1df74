package io.rdmaasync.bench;

import static io.rdmaasync.bench.Programs.MEBIBYTE;

import io.rdmaasync.bench.Turns.Target;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import io.rdmaasync.tools.testing.Ports;
import io.rdmaasync.tools.testing.Running;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** The software device, against the machine's limits and UCX over TCP. */
final class SoftwareDevice {
  private static final String LOOPBACK = "127.0.0.1";
  private static final String TCP = "soft, TCP";

  /** Unpaired runs, since on two cores the JIT needs this long, and takes one of them meanwhile. */
  private static final int WARM_UP_RUNS = 4;

  private static final String WARM_UP_RUN = "--warmup 2 --duration 0.5";
  private static final String TURN = "--warmup 0.4 --duration 1.2";

  // The columns of ucx_perftest's last line.
  static final int MEAN_MICROSECONDS = 3;
  static final int MESSAGES_PER_SECOND = 7;

  private SoftwareDevice() {}

  static List<Fields> rows(Turns turns) {
    var rows = new ArrayList<Fields>();
    rows.add(inProcess(turns));
    rows.addAll(withServer("send_bw", port -> largeMessages(turns, port)));
    rows.addAll(withServer("send_bw", port -> List.of(smallMessages(turns, port))));
    rows.addAll(withServer("send_lat", port -> latency(turns, port)));
    return rows;
  }

  private static Fields inProcess(Turns turns) {
    return turns.compare(
        Turns.row("send_bw, 2 MiB", "soft, in-process", "MiB/s"),
        mebibytes(warmedUp("send_bw")),
        "a plain copy",
        () -> Programs.figures(new ProcessBuilder(Programs.java(PlainCopy.class)))[0] / MEBIBYTE,
        Target.atLeast(0.9));
  }

  private static List<Fields> largeMessages(Turns turns, int port) {
    String command = "send_bw " + LOOPBACK + " " + port;
    DoubleSupplier ours = mebibytes(warmedUp(command));
    DoubleSupplier ucx =
        () -> 2 * ucx("tcp", "tag_bw -s 2097152 -n 2000 -w 200")[MESSAGES_PER_SECOND];
    return List.of(
        turns.compare(
            Turns.row("send_bw, 2 MiB", TCP, "MiB/s"),
            ours,
            "iperf3",
            SoftwareDevice::iperf3,
            Target.atLeast(0.8)),
        turns.compare(
            Turns.row("send_bw, 2 MiB", TCP, "MiB/s"),
            ours,
            "UCX tag_bw",
            ucx,
            Target.atLeast(1.1)),
        // As UCX sends one buffer again and again.
        turns.compare(
            Turns.row("send_bw, 2 MiB, 1 worker, depth 4", TCP, "MiB/s"),
            mebibytes(() -> run(command + " --workers 1 --depth 4", TURN)),
            "UCX tag_bw",
            ucx,
            Target.atLeast(1.1)));
  }

  private static Fields smallMessages(Turns turns, int port) {
    var ours = warmedUp("send_bw --size 64 --depth 32 " + LOOPBACK + " " + port);
    return turns.compare(
        Turns.row("send_bw, 64 B, 4 workers, depth 32", TCP, "Mop/s"),
        () -> ours.get().number("messages_per_second") / 1e6,
        "UCX tag_bw",
        () -> ucx("tcp", "tag_bw -s 64 -n 100000")[MESSAGES_PER_SECOND] / 1e6,
        Target.atLeast(5));
  }

  private static List<Fields> latency(Turns turns, int port) {
    var rows = new ArrayList<Fields>();
    for (String command : List.of("send_lat", "send_lat --callbacks")) {
      var ours = warmedUp(command + " --size 8 " + LOOPBACK + " " + port);
      var tails = DoubleStream.builder();
      rows.add(
          turns.compare(
              Turns.row(command + ", 8 B, mean one way", TCP, "us"),
              () -> {
                Fields result = ours.get();
                tails.add(result.number("p99_ns") / 1000);
                return result.number("mean_ns") / 1000;
              },
              "UCX tag_lat",
              () -> ucx("tcp", "tag_lat -s 8 -n 40000")[MEAN_MICROSECONDS],
              Target.atMost(command.equals("send_lat") ? 2 : 1.5)));
      rows.add(
          Turns.row(command + ", 8 B, p99", TCP, "us")
              .put("ours", Turns.median(tails.build().toArray())));
    }
    return rows;
  }

  /** Both our ends stay up between turns: the server as a process, and the client in this one. */
  private static List<Fields> withServer(String command, IntFunction<List<Fields>> rows) {
    try (var server =
        Running.jar(command, "-d soft --no-shared-memory --forever --bind", LOOPBACK, 0)) {
      return rows.apply(server.port());
    }
  }

  /** Warms a command up, and returns a way to give it a turn. */
  static Supplier<Fields> warmedUp(String command) {
    for (int i = 0; i < WARM_UP_RUNS; i++) {
      run(command, WARM_UP_RUN);
    }
    return () -> run(command, TURN);
  }

  private static Fields run(String command, String length) {
    return Running.inJvm(command, "-d soft --json", length).finish().succeeded().json();
  }

  private static DoubleSupplier mebibytes(Supplier<Fields> turn) {
    return () -> turn.get().number("bytes_per_second") / MEBIBYTE;
  }

  private static double iperf3() {
    int port = Ports.free();
    try (var server =
        Running.program("iperf3 --server --one-off --bind", LOOPBACK, "--port", port)) {
      Ports.awaitListening(server, port);
      String out =
          Running.program("iperf3 --json --time 1 --client", LOOPBACK, "--port", port)
              .finish()
              .succeeded()
              .out();
      Fields received = Fields.of(Json.readObject(out)).object("end").object("sum_received");
      return received.number("bits_per_second") / 8 / MEBIBYTE;
    }
  }

  static double[] ucx(String transports, String test) {
    int port = Ports.free();
    String program =
        "env UCX_TLS="
            + transports
            + " UCX_NET_DEVICES=lo UCX_LOG_LEVEL=error ucx_perftest -p "
            + port;
    try (var server = Running.program(program)) {
      Ports.awaitListening(server, port);
      String out = Running.program(program, "-v -f -t", test, LOOPBACK).finish().succeeded().out();
      String last = out.strip().lines().toList().getLast();
      return Arrays.stream(last.split(",")).mapToDouble(Double::parseDouble).toArray();
    }
  }
}
