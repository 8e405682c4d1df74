package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.util.Optional;

/** Chooses the transport, and refuses what it cannot do. */
public final class Protocols {
  private Protocols() {}

  /** Refuses what can be refused without asking the device. */
  static void check(ConnectionOptions options) {
    transport(options.protocol()).ifPresent(transport -> transport.check(options));
  }

  static Transport choose(DeviceInfo device, ConnectionOptions options) {
    boolean byEndpoint = device.supports(Feature.ENDPOINT_CONNECT);
    Protocol protocol = options.protocol();
    if (!byEndpoint && protocol != Protocol.AUTO && protocol != Protocol.RDMA_CM) {
      throw new RdmaException(
          Kind.UNSUPPORTED,
          "device %s cannot connect by protocol %s; use Protocol.AUTO"
              .formatted(device.name(), protocol));
    }
    Transport transport =
        transport(protocol)
            .orElseGet(() -> byEndpoint ? new NativeTransport(false) : new IwarpTransport());
    transport.check(options);
    return transport;
  }

  private static Optional<Transport> transport(Protocol protocol) {
    return switch (protocol) {
      case NATIVE -> Optional.of(new NativeTransport(false));
      case RDMAPP -> Optional.of(new RdmappTransport());
      case RDMA_CM -> Optional.of(new CmTransport());
      case AUTO -> Optional.empty();
    };
  }

  /** Refuses TLS, and time-outs that were set for a probe or for heartbeats. */
  public static void refuseNativeOptions(Protocol protocol, ConnectionOptions options) {
    var defaults = ConnectionOptions.defaults();
    refuseIf(options.tls().isPresent(), protocol, "TLS");
    refuseIf(!options.probeTimeout().equals(defaults.probeTimeout()), protocol, "probeTimeout");
    refuseIf(
        options.livenessTimeout().isPresent()
            && !options.livenessTimeout().equals(defaults.livenessTimeout()),
        protocol,
        "livenessTimeout");
  }

  /** Throws {@link IllegalArgumentException} if an option that the protocol lacks is set. */
  public static void refuseIf(boolean set, Protocol protocol, String option) {
    if (set) {
      throw new IllegalArgumentException(
          "protocol %s cannot honour %s; leave that out, or use Protocol.NATIVE where the device and the peer allow"
              .formatted(protocol == Protocol.AUTO ? "AUTO on iWARP" : protocol, option));
    }
  }
}
