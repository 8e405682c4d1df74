package io.rdmaasync.guards;

import io.rdmaasync.tools.Main;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Records what scripts rely on: commands, flags, and the JSON of runs on the software device. */
class ToolsInterfaceTest {
  private static final String BRIEF = " -d soft --json --count 10 --warmup 0";

  private final Set<String> lines = new TreeSet<>();

  @Test
  void commandsAndFlagsAreWhatWasRecorded() throws IOException {
    for (var type : Main.commands()) {
      var command = Launcher.parser(type).getCommandSpec();
      lines.add(command.name());
      for (var option : command.options()) {
        for (String name : option.names()) {
          lines.add(command.name() + " " + name + (option.arity().max() > 0 ? " VALUE" : ""));
        }
      }
      for (var parameter : command.positionalParameters()) {
        lines.add(command.name() + " " + parameter.paramLabel());
      }
    }
    Promises.check("commands.txt", lines);
  }

  @Test
  void jsonKeysAreWhatWasRecorded(@TempDir Path folder) throws IOException {
    for (String command : List.of("send_bw", "write_bw", "read_bw")) {
      record(command, BRIEF, "--size 64 --bidirectional");
    }
    for (String command :
        List.of(
            "atomic_bw",
            "send_lat",
            "write_lat",
            "read_lat",
            "atomic_lat",
            "call_bw",
            "call_lat")) {
      record(command, BRIEF);
    }
    recordServer("send_bw", 2, "--size 64 --clients 2");
    recordServer("send_lat", 1, "");
    record("load", "-d soft --json --size 4k --duration 10ms");
    record(
        "rperf",
        "-d soft --json --both --count 10 --background 1 --samples-file",
        folder.resolve("samples"));
    String load = "load -d soft --json --size 4k --duration 10ms";
    addKeys("load ", Pair.inJvm(load, load).succeeded().client().json());
    recordAgent(folder.resolve("samples"));
    record("doctor", "-d soft --json");
    addKeys("doctor ", Running.inJvm("doctor -d nosuch0 --json").finish().exited(1).json());
    Running.inJvm("devices -d soft --json")
        .finish()
        .succeeded()
        .jsonList()
        .forEach(port -> addKeys("devices ", port));
    addKeys("send_bw ", Running.inJvm("send_bw -d nosuch0 --json").finish().exited(1).json());
    Promises.check("json.txt", lines);
  }

  private void record(String command, Object... flags) {
    var words = new ArrayList<Object>(List.of(flags));
    words.addFirst(command);
    addKeys(command + " ", Running.inJvm(words.toArray()).finish().succeeded().json());
  }

  private void recordServer(String command, int clients, String flags) {
    try (var server = Running.inJvm(command, BRIEF, flags, "0 --bind", Running.HOST)) {
      int port = server.port();
      var started =
          Stream.generate(() -> Running.inJvm(command, BRIEF, Running.HOST, port))
              .limit(clients)
              .toList();
      started.forEach(client -> addKeys(command + " ", client.finish().succeeded().json()));
      addKeys(command + " ", server.finish().succeeded().json());
    }
  }

  private void recordAgent(Path samples) {
    try (var agent = Running.inJvm("rperf -d soft --json 0 --bind", Running.HOST)) {
      record(
          "rperf",
          "-d soft --json --count 10",
          Running.HOST,
          agent.port(),
          "--samples-file",
          samples);
      agent.terminate();
      addKeys("rperf ", agent.finish().succeeded().json());
    }
  }

  private void addKeys(String path, Object value) {
    switch (value) {
      case Fields fields -> addKeys(path, fields.asMap());
      case Map<?, ?> object ->
          object.forEach(
              (key, member) -> {
                lines.add(path + "." + key);
                addKeys(path + "." + key, member);
              });
      case List<?> list -> list.forEach(element -> addKeys(path + "[]", element));
      case null, default -> {}
    }
  }
}
