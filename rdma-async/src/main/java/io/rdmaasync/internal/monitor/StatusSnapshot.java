package io.rdmaasync.internal.monitor;

import static java.util.Comparator.comparing;

import io.rdmaasync.Counters;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceStatus;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;

/** The library's {@link DeviceStatus}, and its text. */
record StatusSnapshot(
    DeviceInfo device,
    List<DeviceStatus.Connection> connections,
    Counters totals,
    long registeredBytes,
    OptionalLong lockedMemoryLimit)
    implements DeviceStatus {

  record Entry(
      String name,
      Optional<String> label,
      Optional<InetSocketAddress> peerAddress,
      Counters counters)
      implements DeviceStatus.Connection {
    @Override
    public String toString() {
      return name + ": " + counters;
    }
  }

  @Override
  public String toString() {
    var report = new StringJoiner("\n");
    report.add(
        String.format(
            Locale.ROOT,
            "device %s, port %d, %s%s; Java %s on %s %s, %s",
            device.name(),
            device.port(),
            device.linkLayer(),
            device.isIwarp() ? " (iWARP)" : "",
            Runtime.version(),
            System.getProperty("os.name"),
            System.getProperty("os.version"),
            System.getProperty("os.arch")));
    report.add(
        ("registered: " + registeredBytes + " bytes; locked-memory limit: ")
            + (lockedMemoryLimit.isPresent() ? lockedMemoryLimit.getAsLong() + " bytes" : "none"));
    report.add("totals: " + totals);
    report.add("connections: " + connections.size());
    connections.stream()
        .sorted(comparing(each -> each.counters().stalledFor(), Comparator.reverseOrder()))
        .forEach(each -> report.add("  " + each));
    return report.toString();
  }
}
