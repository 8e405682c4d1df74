package io.rdmaasync.tools.load;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.HostAndPort;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/** Two ports of this host that write to each other. They may be one and the same. */
record PortPair(DeviceOptions first, DeviceOptions second) {

  /** Reads {@code mlx5_0:1,mlx5_1:1}. */
  static PortPair parse(String text, DeviceOptions base) {
    var ports = new ArrayList<DeviceOptions>();
    String[] ends = text.split(",", -1);
    if (ends.length != 2) {
      throw malformed(text);
    }
    for (String end : ends) {
      HostAndPort named = named(end, text);
      var options = base.withName(named.host());
      ports.add(
          named.port().isEmpty()
              ? options
              : options.withPort(Usage.range("a port of --pair", named.port().getAsInt(), 1, 255)));
    }
    return new PortPair(ports.getFirst(), ports.getLast());
  }

  /** Parses {@code DEVICE:PORT} as an address, because a device may be named by its IP address. */
  private static HostAndPort named(String end, String text) {
    try {
      return HostAndPort.parse("--pair", end);
    } catch (ToolException e) {
      throw malformed(text);
    }
  }

  private static ToolException malformed(String text) {
    return ToolException.usage(
        "--pair takes two ports, as in mlx5_0:1,mlx5_1:1, but got '" + text + "'");
  }

  /** Pairs the active ports of each kind in order. With no two alike, loops the best one back. */
  static List<PortPair> choose(DeviceOptions base, Console console) {
    var loopedBack = List.of(new PortPair(base, base));
    if (base.name().isPresent() || base.port().isPresent() || !Device.isAvailable()) {
      return loopedBack;
    }
    var kinds =
        Device.list().stream()
            .filter(port -> port.state() == DeviceInfo.PortState.ACTIVE)
            .collect(
                Collectors.groupingBy(PortPair::kind, LinkedHashMap::new, Collectors.toList()));
    var portPairs = new ArrayList<PortPair>();
    var odd = new ArrayList<DeviceInfo>();
    for (List<DeviceInfo> ports : kinds.values()) {
      for (int i = 0; i + 1 < ports.size(); i += 2) {
        portPairs.add(new PortPair(options(ports.get(i), base), options(ports.get(i + 1), base)));
      }
      if (ports.size() % 2 == 1) {
        odd.add(ports.getLast());
      }
    }
    if (portPairs.isEmpty()) {
      return loopedBack;
    }
    for (DeviceInfo port : odd) {
      console.note("Skipping " + port.name() + " port " + port.port() + ", which has no partner");
    }
    return portPairs;
  }

  /** Names what a port speaks. Only ports of one kind can talk. */
  static String kind(DeviceInfo port) {
    return switch (port.linkLayer()) {
      case INFINIBAND -> "InfiniBand";
      case ETHERNET -> port.isIwarp() ? "iWARP" : "RoCE";
      case SOFTWARE -> "software";
    };
  }

  private static DeviceOptions options(DeviceInfo port, DeviceOptions base) {
    return base.withName(port.name()).withPort(port.port());
  }
}
