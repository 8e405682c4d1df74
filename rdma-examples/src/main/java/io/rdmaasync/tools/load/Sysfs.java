package io.rdmaasync.tools.load;

import io.rdmaasync.tools.report.Fields;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** What {@code load} reads from sysfs. Any of it may be missing. */
record Sysfs(Path root) {
  static final Sysfs REAL = new Sysfs(Path.of("/sys"));

  /** The 32-bit counters of older cards stop at this value. */
  private static final long SATURATED = 0xffffffffL;

  /** A port's own counts, which include headers and the traffic of other programs. */
  record Traffic(long transmittedBytes, long receivedBytes) {
    Fields since(Traffic start) {
      return new Fields()
          .put("port_transmitted_bytes", transmittedBytes - start.transmittedBytes)
          .put("port_received_bytes", receivedBytes - start.receivedBytes);
    }
  }

  Optional<Traffic> traffic(String device, int port) {
    String folder = "class/infiniband/" + device + "/ports/" + port + "/counters/";
    return bytes(folder + "port_xmit_data")
        .flatMap(sent -> bytes(folder + "port_rcv_data").map(got -> new Traffic(sent, got)));
  }

  /** Returns the node with memory that is so many after the device's, where there is a choice. */
  OptionalInt numaNode(OptionalInt deviceNode, int offset) {
    List<Integer> nodes =
        read("devices/system/node/has_memory").stream()
            .flatMap(list -> Arrays.stream(list.split(",")))
            .filter(range -> range.matches("\\d+(-\\d+)?"))
            .flatMapToInt(Sysfs::expand)
            .boxed()
            .toList();
    int own = nodes.indexOf(deviceNode.orElse(-1));
    return own < 0 || nodes.size() == 1
        ? OptionalInt.empty()
        : OptionalInt.of(nodes.get((own + offset) % nodes.size()));
  }

  private static IntStream expand(String range) {
    String[] ends = range.split("-", 2);
    return IntStream.rangeClosed(
        Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]));
  }

  /** Reads a data counter in bytes. The kernel counts in words of four. */
  private Optional<Long> bytes(String counter) {
    return read(counter)
        .filter(text -> text.matches("\\d{1,18}"))
        .map(Long::parseLong)
        .filter(words -> words != SATURATED)
        .map(words -> 4 * words);
  }

  private Optional<String> read(String file) {
    try {
      return Optional.of(Files.readString(root.resolve(file)).strip());
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
