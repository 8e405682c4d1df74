package io.rdmaasync.tools.rperf;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.peer.DeviceFlags;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;

/**
 * Opens the device that the flags and the file name, and explains a failure in the file's terms.
 */
final class DeviceChoice {
  private final Config config;
  private final DeviceOptions anyPort;

  /** Drops the file's keys that a flag overrides. */
  DeviceChoice(Config config, DeviceOptions flags) {
    this.config = config;
    config.ignoreIf(flags.name().isPresent(), "beside --device", ConfigKey.DEVICE_NAME);
    config.ignoreIf(flags.port().isPresent(), "beside --ib-port", ConfigKey.IB_PORT);
    anyPort =
        config.text(ConfigKey.DEVICE_NAME).map(String::strip).map(flags::withName).orElse(flags);
  }

  Device open(boolean oneProcess, Console console) {
    // The file counts ports from 0, and everything else from 1.
    Optional<Integer> port = config.whole(ConfigKey.IB_PORT).map(n -> n.intValue() + 1);
    try {
      return DeviceFlags.open(port.map(anyPort::withPort).orElse(anyPort), oneProcess, console);
    } catch (RuntimeException e) {
      var failure = ToolException.from(e);
      String message =
          port.flatMap(this::noSuchPort).orElseGet(() -> failure.getMessage() + configHints(port));
      throw new ToolException(failure.kind(), message, failure);
    }
  }

  /** Explains a missing port by the file's numbering. The library's message would be off by one. */
  private Optional<String> noSuchPort(int asked) {
    DeviceInfo found;
    try (Device device = Device.open(anyPort)) {
      found = device.info();
    } catch (RdmaException anotherFault) {
      return Optional.empty();
    }
    List<Integer> ports =
        (found.isSoftware() ? Stream.of(found) : Device.list().stream())
            .filter(each -> anyPort.name().isEmpty() || each.name().equals(found.name()))
            .map(DeviceInfo::port)
            .toList();
    if (ports.contains(asked)) {
      return Optional.empty();
    }
    return Optional.of(
        "%s is %s, but it counts from 0, and %s has %s; write ib_port = %s, or leave it out"
            .formatted(
                config.where(ConfigKey.IB_PORT),
                asked - 1,
                found.name(),
                TextFormat.count(ports.stream().distinct().count(), "port"),
                found.port() - 1));
  }

  private String configHints(Optional<Integer> port) {
    var configHints = new StringJoiner("; ", " (", ")").setEmptyValue("");
    config
        .text(ConfigKey.DEVICE_NAME)
        .ifPresent(name -> configHints.add(config.where(ConfigKey.DEVICE_NAME) + " is " + name));
    port.filter(n -> n > 1)
        .ifPresent(
            n ->
                configHints.add(
                    "%s counts from 0, so its %s is port %s"
                        .formatted(config.where(ConfigKey.IB_PORT), n - 1, n)));
    return configHints.toString();
  }
}
