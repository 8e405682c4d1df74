package io.rdmaasync.tools.measure;

import com.sun.management.OperatingSystemMXBean;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.MachineFacts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Collectors;

/** Facts about the machine that the tools run on. */
public final class Machine {
  /** The rest of the available memory is left to the JVM and to other programs. */
  private static final double USABLE_SHARE = 0.9;

  private Machine() {}

  /** Refuses a request for more memory than there is, before the kernel would end the process. */
  public static void requireMemory(double bytes, String cure) {
    double available = availableBytes() * USABLE_SHARE;
    if (bytes > available) {
      throw ToolException.failed(
          "this needs %s of memory, but the machine has only %s to spare; %s"
              .formatted(Sizes.rounded(bytes), Sizes.rounded(available), cure));
    }
  }

  /** Returns the lesser of what Linux could free and the limit of this machine or container. */
  public static long availableBytes() {
    long total = system().getTotalMemorySize();
    return entry("/proc/meminfo", "MemAvailable")
        .map(text -> Math.min(total, 1024 * Long.parseLong(text.replaceAll("\\D", ""))))
        .orElse(total);
  }

  /** Returns what reports say of this machine. */
  public static MachineFacts facts() {
    return new MachineFacts(
        entry("/proc/sys/kernel/hostname", "").orElse("unknown"), Machine::describe);
  }

  /** Describes the machine, by names meant for people. */
  public static Fields describe() {
    var system = system();
    return new Fields()
        .put("Host", entry("/proc/sys/kernel/hostname", "").orElse(null))
        .put("Processor", entry("/proc/cpuinfo", "model name").orElse(null))
        .put("Cores", system.getAvailableProcessors())
        .put("Memory", Sizes.rounded((double) system.getTotalMemorySize()))
        .put("System", system.getName() + " " + system.getVersion() + ", " + system.getArch())
        .put("Java", System.getProperty("java.vendor") + " " + Runtime.version())
        .put(
            "Collectors",
            ManagementFactory.getGarbageCollectorMXBeans().stream()
                .map(GarbageCollectorMXBean::getName)
                .collect(Collectors.joining(", ")));
  }

  static OperatingSystemMXBean system() {
    return (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
  }

  /** Returns the value on the first line that starts with the name, where the file exists. */
  private static Optional<String> entry(String file, String name) {
    try (var lines = Files.lines(Path.of(file))) {
      return lines
          .filter(line -> line.startsWith(name))
          .map(line -> line.substring(line.indexOf(':') + 1).strip())
          .findFirst();
    } catch (IOException | UncheckedIOException e) {
      return Optional.empty();
    }
  }
}
