package io.rdmaasync.tools.measure;

import io.rdmaasync.DeviceInfo;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** A snapshot of a port's error and retry counters in sysfs. They count all users of the port. */
public final class PortCounters {
  /**
   * Each driver names its counters differently. These words mark errors, retries and congestion.
   */
  private static final Pattern ERROR_NAME =
      Pattern.compile(
          "err|retr|rnr|nak|timeout|drop|discard|duplicate|out_of|seq|downed|wait|cnp|ecn|overrun|exceed",
          Pattern.CASE_INSENSITIVE);

  private final List<Path> folders;
  private final Map<String, Long> values = new TreeMap<>();

  private PortCounters(List<Path> folders) {
    this.folders = folders;
    folders.forEach(this::readFolder);
  }

  /** Reads the device's counters. The software device has none. */
  public static PortCounters read(DeviceInfo device) {
    return device.isSoftware()
        ? new PortCounters(List.of())
        : read(Path.of("/sys/class/infiniband", device.name(), "ports", "" + device.port()));
  }

  static PortCounters read(Path port) {
    return new PortCounters(List.of(port.resolve("counters"), port.resolve("hw_counters")));
  }

  /** Returns by how much each counter has risen since the snapshot, if it has. */
  public Map<String, Long> errorsSince() {
    var moved = new TreeMap<String, Long>();
    new PortCounters(folders)
        .values.forEach(
            (name, now) -> {
              long rise = now - values.getOrDefault(name, now);
              if (rise > 0) {
                moved.put(name, rise);
              }
            });
    return moved;
  }

  private void readFolder(Path folder) {
    try (var files = Files.newDirectoryStream(folder)) {
      files.forEach(this::readCounter);
    } catch (IOException | DirectoryIteratorException e) {
      // A driver need not have both folders.
    }
  }

  private void readCounter(Path file) {
    String name = file.getFileName().toString();
    try {
      if (ERROR_NAME.matcher(name).find()) {
        values.put(name, Long.parseUnsignedLong(Files.readString(file).strip()));
      }
    } catch (IOException | NumberFormatException e) {
      // Some drivers list counters that the hardware does not have.
    }
  }
}
