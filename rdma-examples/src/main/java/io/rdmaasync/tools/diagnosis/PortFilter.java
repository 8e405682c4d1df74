package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.Device;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Usage;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that narrow a listing to some ports, whether those work or not. */
@FlagGroup(FlagGroup.Kind.DEVICE)
final class PortFilter {
  @Option(
      names = {"-d", "--device"},
      paramLabel = "NAME",
      description =
          "Look only at this device, or the one with this IP address or interface; soft is the software device.")
  private @Nullable String name;

  @Option(
      names = "--ib-port",
      paramLabel = "N",
      description = "Look only at this port, counted from 1.")
  private @Nullable Integer number;

  void check() {
    if (number != null) {
      Usage.range("--ib-port", number, 1, 255);
    }
  }

  boolean isSoftware() {
    return Device.SOFTWARE.equals(name);
  }

  boolean takes(PortFacts port, HostFacts host) {
    return (number == null || number == port.number())
        && (name == null || port.answersTo(name) || port.isOn(host, interfaceOf(name)));
  }

  /** Returns the interface that has an address, or else the name as it is. */
  private static String interfaceOf(String name) {
    try {
      var network = NetworkInterface.getByInetAddress(InetAddress.ofLiteral(name));
      return network == null ? name : network.getName();
    } catch (IllegalArgumentException | SocketException e) {
      return name;
    }
  }

  /** Says that none of these ports is the one that was asked for. */
  String noneAmong(List<PortFacts> ports) {
    return "there is no %s%s; choose from %s"
        .formatted(
            name == null ? "device" : "device " + name,
            number == null ? "" : " with a port " + number,
            ports.stream().map(PortFacts::toString).collect(Collectors.joining(", ")));
  }
}
