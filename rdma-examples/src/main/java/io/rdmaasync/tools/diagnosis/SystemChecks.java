package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.tools.cli.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Checks the host: libibverbs, its providers (the drivers in user space), each device's node in
 * /dev, and the limit on locked memory.
 */
record SystemChecks(HostFacts host) {
  private static final int CAP_IPC_LOCK = 14;
  private static final long AMPLE_LOCKED_BYTES = 2L << 30;
  private static final long MIN_LOCKED_BYTES = 1 << 20;
  private static final String MELLANOX = "0x15b3";

  List<Finding> all() {
    var findings = new ArrayList<Finding>();
    boolean loaded = !host.ports().isEmpty() || host.read("proc/self/maps").contains("libibverbs");
    findings.add(loaded ? Finding.ok("library", "libibverbs is loaded") : noLibrary());
    if (!host.has("proc/self")) {
      return findings; // The other checks need Linux.
    }
    boolean noProviders =
        host.ports().isEmpty()
            && host.list("etc/libibverbs.d").stream().noneMatch(name -> name.endsWith(".driver"));
    if (loaded && noProviders) {
      findings.add(
          Finding.problem("provider", "libibverbs has no providers installed", installProviders()));
    }
    List<String> devices = host.list("sys/class/infiniband");
    if (devices.isEmpty() && host.ports().isEmpty()) {
      findings.add(noDevice());
    }
    for (String device : devices) {
      device(device, loaded && !noProviders).ifPresent(findings::add);
    }
    lockedMemory().ifPresent(findings::add);
    return findings;
  }

  private Finding noLibrary() {
    String refusal = host.refusal().orElse("");
    if (!host.has("proc/self")) {
      return Finding.problem("library", refusal, "use the software device: --device soft");
    }
    return refusal.contains("--enable-native-access")
        ? Finding.problem("library", refusal, "export JAVA_OPTS=--enable-native-access=ALL-UNNAMED")
        : Finding.problem(
            "library",
            "libibverbs.so.1 cannot be loaded",
            host.install("libibverbs1 ibverbs-providers", "libibverbs"));
  }

  private String installProviders() {
    return host.install("ibverbs-providers", "libibverbs");
  }

  private Finding noDevice() {
    if (host.inContainer()) {
      return Finding.problem(
          "device",
          "this container sees no RDMA device",
          "on a host that has a card or Soft-RoCE: docker run --network host --device /dev/infiniband --ulimit memlock=-1 ...");
    }
    String pci = "sys/bus/pci/devices/";
    for (String slot : host.list(pci)) {
      if (host.read(pci + slot + "/vendor").equals(MELLANOX)
          && host.read(pci + slot + "/class").startsWith("0x02")) {
        return Finding.problem(
            "device",
            "the Mellanox card at " + slot + " has no RDMA driver loaded",
            "sudo modprobe -a mlx5_ib mlx4_ib");
      }
    }
    String network =
        host.list("sys/class/net").stream()
            .filter(name -> host.read("sys/class/net/" + name + "/operstate").equals("up"))
            .findFirst()
            .orElse("INTERFACE");
    return Finding.problem(
        "device",
        "the kernel has no RDMA device; without a card, Soft-RoCE makes one",
        "sudo modprobe rdma_rxe && sudo rdma link add rxe0 type rxe netdev " + network);
  }

  /** Says whether the library can use a device that the kernel has, and if not, why not. */
  private Optional<Finding> device(String device, boolean libraryIsComplete) {
    if (host.ports().stream().anyMatch(port -> port.device().equals(device))) {
      return Optional.of(Finding.ok("device", device + " can be opened"));
    }
    String verbs = "sys/class/infiniband_verbs/";
    Optional<String> node =
        host.list(verbs).stream()
            .filter(name -> host.read(verbs + name + "/ibdev").equals(device))
            .map(name -> "dev/infiniband/" + name)
            .findFirst();
    if (node.isEmpty()) {
      return Optional.of(
          Finding.problem(
              "device", device + " is not offered to programs", "sudo modprobe ib_uverbs"));
    }
    if (!host.has(node.get())) {
      return Optional.of(noNode(device, "/" + node.get()));
    }
    if (!host.opens().test(host.root().resolve(node.get()))) {
      return Optional.of(
          Finding.problem(
              "permission",
              "this user may not open /" + node.get() + ", the node of " + device,
              host.inContainer()
                  ? "docker run --device /dev/infiniband ... (a mounted volume is not enough)"
                  : "sudo chmod a+rw /" + node.get() + " (rdma-core's udev rules do so at boot)"));
    }
    return libraryIsComplete
        ? Optional.of(
            Finding.problem(
                "provider", "no provider of libibverbs takes " + device, installProviders()))
        : Optional.empty();
  }

  private Finding noNode(String device, String node) {
    return host.inContainer()
        ? Finding.problem(
            "container",
            "the host has " + device + ", but this container lacks " + node,
            "docker run --device /dev/infiniband ...")
        : Finding.problem(
            "device",
            node + ", the node of " + device + ", is missing",
            "sudo udevadm trigger --action=add --subsystem-match=infiniband_verbs");
  }

  private Optional<Finding> lockedMemory() {
    return host.entry("proc/self/limits", "Max locked memory")
        .map(limits -> limits.split("\\s+", 3))
        .map(limits -> lockedMemory(limits[0], limits[1]));
  }

  private Finding lockedMemory(String soft, String hard) {
    if (!soft.matches("\\d{1,18}") || mayLockAnything()) {
      return Finding.ok("locked_memory", "this process may lock any amount of memory");
    }
    long limit = Long.parseLong(soft);
    String text = "the locked-memory limit lets this process register " + Sizes.exact(limit);
    if (limit >= AMPLE_LOCKED_BYTES) {
      return Finding.ok("locked_memory", text);
    }
    String cure =
        hard.equals("unlimited")
            ? "ulimit -l unlimited"
            : host.inContainer()
                ? "docker run --ulimit memlock=-1 ..."
                : "echo \"$USER - memlock unlimited\" | sudo tee -a /etc/security/limits.d/rdma.conf, and log in again (a service needs LimitMEMLOCK=infinity)";
    var level = limit < MIN_LOCKED_BYTES ? Finding.Level.PROBLEM : Finding.Level.WARNING;
    return new Finding(level, "locked_memory", text + " at most", cure);
  }

  /**
   * Returns whether the process has CAP_IPC_LOCK, which lifts the limit outside a user namespace.
   */
  private boolean mayLockAnything() {
    String users = host.read("proc/self/uid_map");
    return (users.isEmpty() || users.matches("0\\s+0\\s+4294967295"))
        && host.entry("proc/self/status", "CapEff:")
            .filter(mask -> (Long.parseUnsignedLong(mask, 16) >>> CAP_IPC_LOCK & 1) != 0)
            .isPresent();
  }
}
