package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What {@code doctor} knows of a machine. Tests point it at a folder of made-up files.
 *
 * @param root where /sys, /proc, /dev and /etc are
 * @param ports the ports that the library can open
 * @param refusal the library's message, if it can open none
 * @param opens whether this process may read and write a device node
 */
record HostFacts(
    Path root, List<PortFacts> ports, Optional<String> refusal, Predicate<Path> opens) {
  /** Returns this machine's files, without opening a device. */
  static HostFacts files() {
    return new HostFacts(Path.of("/"), List.of(), Optional.empty(), HostFacts::tryOpening);
  }

  static HostFacts real() {
    Path root = Path.of("/");
    try {
      var ports = Device.list().stream().map(PortFacts::of).toList();
      return new HostFacts(root, ports, Optional.empty(), HostFacts::tryOpening);
    } catch (RdmaException e) {
      return new HostFacts(
          root, List.of(), Optional.of("" + e.getMessage()), HostFacts::tryOpening);
    }
  }

  /** Opens the node, because a container can deny access to it whatever its permissions say. */
  private static boolean tryOpening(Path node) {
    try (var _ = FileChannel.open(node, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  boolean has(String file) {
    return Files.exists(root.resolve(file));
  }

  /** Returns a file's text, or nothing if it cannot be read. */
  String read(String file) {
    try {
      return new String(Files.readAllBytes(root.resolve(file)), StandardCharsets.UTF_8).strip();
    } catch (IOException e) {
      return "";
    }
  }

  /** Returns the rest of a file's first line that starts with the label. */
  Optional<String> entry(String file, String label) {
    return read(file)
        .lines()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).strip())
        .findFirst();
  }

  /** Returns the names in a folder, or none if it cannot be read. */
  List<String> list(String folder) {
    String[] names = root.resolve(folder).toFile().list();
    return names == null ? List.of() : Arrays.stream(names).sorted().toList();
  }

  boolean inContainer() {
    return Stream.of(
            ".dockerenv", "run/.containerenv", "run/systemd/container", "run/secrets/kubernetes.io")
        .anyMatch(this::has);
  }

  /** Chooses between a Debian and a Red Hat command. */
  String install(String debianPackages, String redHatPackages) {
    return has("etc/redhat-release")
        ? "sudo dnf install " + redHatPackages
        : "sudo apt install " + debianPackages;
  }
}
