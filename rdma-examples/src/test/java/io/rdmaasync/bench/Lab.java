package io.rdmaasync.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** Soft-RoCE in the lab, for rows that need real verbs on a machine that has no such device. */
final class Lab {
  private static final boolean INSIDE = System.getenv("RDMA_ADDR") != null;

  private Lab() {}

  /** Names a verbs device for a row. */
  static String describe(DeviceInfo device) {
    return "verbs, " + device.name() + (INSIDE ? " in the lab" : "");
  }

  /** Boots the lab, and returns the rows on verbs that these parts of {@link Bench} give there. */
  static List<Fields> rows(List<String> parts, Turns turns) {
    if (INSIDE) {
      throw new IllegalStateException("the lab has no active RDMA device");
    }
    var command =
        new ArrayList<>(
            List.of(
                Programs.ROOT.resolve("bin/lab").toString(),
                "--timeout",
                "" + 300 * turns.pairs(),
                "--"));
    command.addAll(
        Programs.java(Bench.class, String.join(",", parts), turns.pairs(), "json", Bench.ON_VERBS));
    try {
      Process lab =
          new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      String out = new String(lab.getInputStream().readAllBytes(), UTF_8);
      if (lab.onExit().join().exitValue() != 0) {
        throw new IllegalStateException(
            "the lab's part failed with exit status " + lab.exitValue());
      }
      return Fields.of(Json.readObject(out)).objects("rows");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
