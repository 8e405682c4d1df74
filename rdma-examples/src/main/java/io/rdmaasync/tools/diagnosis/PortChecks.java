package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.DeviceInfo.GidType;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.DeviceInfo.PortState;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** The checks of one port: its state, its GIDs and its MTU. */
record PortChecks(HostFacts host, PortFacts port) {
  /** This holds the largest RDMA packet, of 4096 bytes, with RoCE's headers. */
  private static final int AMPLE_ETHERNET_MTU = 4200;

  private static final int IFF_UP = 1;

  List<Finding> all() {
    if (port.state() != PortState.ACTIVE) {
      return List.of(inactive());
    }
    var findings = new ArrayList<>(List.of(Finding.ok("port", port + " is active")));
    if (port.isRoce()) {
      findings.add(gid());
      port.gids().stream().flatMap(entry -> strayLinkLocal(entry).stream()).forEach(findings::add);
      findings.add(mtu());
    }
    return findings;
  }

  private Finding inactive() {
    if (port.linkLayer() == LinkLayer.ETHERNET) {
      String network = network().orElse("INTERFACE");
      String flags = host.read("sys/class/net/" + network + "/flags");
      return flags.startsWith("0x") && (Integer.decode(flags) & IFF_UP) != 0
          ? Finding.problem(
              "port",
              port + " is down: " + network + " is up, but has no link",
              "check the cable and the switch's port: sudo ethtool " + network)
          : Finding.problem("port", port + " is down", "sudo ip link set " + network + " up");
    }
    if (port.state() != PortState.DOWN) {
      return Finding.problem(
          "subnet_manager",
          port + " has a link, and waits for a subnet manager",
          "on one host of the fabric: %s && sudo systemctl start opensm"
              .formatted(host.install("opensm", "opensm")));
    }
    String physical = host.read(folder() + "/ports/" + port.number() + "/phys_state");
    String which = port.device() + " " + port.number();
    return physical.endsWith("Disabled")
        ? Finding.problem(
            "port",
            port + " is down, because it is disabled",
            "sudo ibportstate -C %s -P %s -D 0 %s enable"
                .formatted(port.device(), port.number(), port.number()))
        : Finding.problem(
            "port",
            port + " is down: it has no link",
            "check the cable and the switch's port: ibstat " + which);
  }

  /**
   * Checks that the port has a usable GID. One whose interface is in another network namespace is
   * not.
   */
  private Finding gid() {
    Optional<PortFacts.Address> chosen =
        port.gids().stream()
            .filter(entry -> entry.chosen() && entry.network().isPresent())
            .findAny();
    String giveAddress = "sudo ip address add ADDRESS/PREFIX dev " + network().orElse("INTERFACE");
    if (chosen.isEmpty()) {
      return host.inContainer()
          ? Finding.problem(
              "gid",
              port + " has no GID in this container's network",
              "docker run --network host ..., or give it a macvlan or a virtual function of the port")
          : Finding.problem("gid", port + " has no GID", giveAddress);
    }
    var entry = chosen.get();
    String text = "%s uses GID %s (index %s)".formatted(port, entry.gid(), entry.index());
    return entry.gid().isLinkLocal()
        ? Finding.warning("gid", text + ", which is link-local and crosses no router", giveAddress)
        : Finding.ok("gid", text);
  }

  /**
   * Checks that a link-local GID is also an IP address of its interface. RoCE v2 finds its route
   * through the IP stack, which must know the source address.
   */
  private Optional<Finding> strayLinkLocal(PortFacts.Address entry) {
    if (entry.type() != GidType.ROCE_V2
        || !entry.gid().isLinkLocal()
        || entry.network().isEmpty()) {
      return Optional.empty();
    }
    String network = entry.network().get();
    String hex = HexFormat.of().formatHex(entry.gid().toBytes());
    if (host.read("proc/net/if_inet6")
        .lines()
        .anyMatch(line -> line.startsWith(hex) && line.endsWith(" " + network))) {
      return Optional.empty();
    }
    String setting = "net/ipv6/conf/" + network + "/disable_ipv6";
    return Optional.of(
        new Finding(
            entry.chosen() ? Finding.Level.PROBLEM : Finding.Level.WARNING,
            "link_local_gid",
            "GID %s (index %s) of %s is not an address of %s, so programs that use it cannot connect"
                .formatted(entry.gid(), entry.index(), port, network),
            (host.read("proc/sys/" + setting).equals("1")
                    ? "sudo sysctl " + setting + "=0 && "
                    : "")
                + "sudo ip address add %s/64 dev %s".formatted(entry.gid(), network)));
  }

  private Finding mtu() {
    if (port.activeMtu() >= port.maxMtu()) {
      return Finding.ok("mtu", port + " has its full MTU of " + port.activeMtu());
    }
    String network = network().orElse("INTERFACE");
    String mtu = host.read("sys/class/net/" + network + "/mtu");
    return Finding.warning(
        "mtu",
        "the Ethernet MTU%s holds the RDMA MTU of %s at %s; it could be %s"
            .formatted(
                mtu.isEmpty() ? "" : " of " + mtu + " on " + network,
                port,
                port.activeMtu(),
                port.maxMtu()),
        "sudo ip link set %s mtu %s (on every host, once the switches allow it)"
            .formatted(network, AMPLE_ETHERNET_MTU));
  }

  /**
   * Finds the port's network interface. A port that is down may have no GID, so sysfs is asked
   * next.
   */
  private Optional<String> network() {
    String cards = folder() + "/device/net/";
    return port.gids().stream()
        .flatMap(entry -> entry.network().stream())
        .findFirst()
        .or(() -> Optional.of(host.read(folder() + "/parent")).filter(name -> !name.isEmpty()))
        .or(
            () ->
                host.list(cards).stream()
                    .filter(
                        name ->
                            host.read(cards + name + "/dev_port").equals("" + (port.number() - 1)))
                    .findFirst());
  }

  private String folder() {
    return "sys/class/infiniband/" + port.device();
  }
}
