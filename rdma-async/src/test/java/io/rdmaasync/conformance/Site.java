package io.rdmaasync.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionInfo.Path;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.internal.verbs.Personality;
import io.rdmaasync.internal.verbs.Processes;
import io.rdmaasync.internal.verbs.StandIn;
import java.net.InetAddress;
import java.util.List;
import java.util.regex.Pattern;

/** Where a {@link Fabric} finds its device. */
interface Site {
  DeviceOptions deviceOptions();

  /** Returns the local address to listen on and connect to. */
  default InetAddress address() {
    return InetAddress.getLoopbackAddress();
  }

  /** Returns how many native objects exist, or 0 where they cannot be counted. */
  default long nativeObjects() {
    return 0;
  }

  /** Checks how the device was used, once all is closed. */
  default void check() {}

  /** The software device. */
  record Software(Path path) implements Site {
    @Override
    public DeviceOptions deviceOptions() {
      return DeviceOptions.defaults()
          .withName(Device.SOFTWARE)
          .withInProcessPath(path == Path.IN_PROCESS)
          .withSharedMemoryPath(path != Path.TCP);
    }
  }

  /** The device that {@code bin/lab} makes. */
  record Lab() implements Site {
    @Override
    public DeviceOptions deviceOptions() {
      return DeviceOptions.defaults().withName(address().getHostAddress());
    }

    @Override
    public InetAddress address() {
      String address = System.getenv("RDMA_ADDR");
      assertThat(address).as("$RDMA_ADDR, which bin/lab sets").isNotNull();
      return InetAddress.ofLiteral(address);
    }

    @Override
    public long nativeObjects() {
      String text = Processes.shell("rdma resource");
      List<Long> counts =
          Pattern.compile(" (?:pd|cq|qp|cm_id|mr|ctx|srq) (\\d+)")
              .matcher(text)
              .results()
              .map(match -> Long.valueOf(match.group(1)))
              .toList();
      assertThat(counts).as(text).isNotEmpty();
      return counts.stream().mapToLong(Long::longValue).sum();
    }
  }

  /** The stand-in. It plays one card at a time, so it takes this one on only when it is used. */
  final class StandInCard implements Site {
    private final Personality personality;
    private StandIn standIn;

    StandInCard(Personality personality) {
      this.personality = personality;
    }

    private synchronized StandIn playing() {
      if (standIn == null) {
        standIn = new StandIn();
        standIn.begin();
        standIn.play(personality);
      }
      return standIn;
    }

    @Override
    public DeviceOptions deviceOptions() {
      playing();
      return DeviceOptions.defaults();
    }

    @Override
    public long nativeObjects() {
      return playing().get("live_objects");
    }

    @Override
    public synchronized void check() {
      if (standIn != null) {
        standIn.end();
      }
    }
  }
}
