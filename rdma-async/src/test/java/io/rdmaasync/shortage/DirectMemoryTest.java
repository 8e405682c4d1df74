package io.rdmaasync.shortage;

import static io.rdmaasync.shortage.Checks.check;
import static io.rdmaasync.shortage.Checks.connect;
import static io.rdmaasync.shortage.Checks.open;
import static io.rdmaasync.shortage.Checks.soon;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionOptions;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An application that has used up the JVM's limit on direct memory. */
class DirectMemoryTest {
  @Test
  void theSoftwareDeviceNeedsNone() throws Exception {
    assertThat(SmallJvm.run(List.of("-XX:MaxDirectMemorySize=1m"), Transfers.class)).isEmpty();
  }

  @Test
  @Tag("lab")
  void aVerbsDeviceNeedsNone() throws Exception {
    var flags = List.of("-XX:MaxDirectMemorySize=1m", Checks.ON_VERBS);
    assertThat(SmallJvm.run(flags, Transfers.class)).isEmpty();
  }

  static final class Transfers {
    private Transfers() {}

    public static void main(String[] arguments) throws Exception {
      ByteBuffer all = ByteBuffer.allocateDirect(1 << 20);
      try (var device = open(false);
          var source = device.allocate(4 << 20);
          var target = device.allocate(4 << 20, Access.values())) {
        source.segment().fill((byte) 7);
        var pairs = new ArrayList<Checks.Ends>();
        while (pairs.size() < 24) {
          pairs.add(connect(device, ConnectionOptions.defaults()));
        }
        for (var write :
            pairs.stream().map(p -> p.near().write(source, target.remote())).toList()) {
          soon(write);
        }
        check(target.segment().mismatch(source.segment()) < 0, "the bytes arrived");
        soon(pairs.getFirst().near().fetchAndAdd(target.remote(), 1));

        var channels = connect(device, ConnectionOptions.defaults().withMessageChannel());
        soon(channels.near().channel().send(new byte[100_000]));
        check(soon(channels.far().channel().recv()).orElseThrow().length == 100_000, "a message");

        try (var datagrams = device.createDatagramQueuePair(1);
            var self = soon(datagrams.createAddressHandle(datagrams.endpoint()))) {
          var arrival = datagrams.recv(target.slice(0, 64));
          soon(datagrams.send(source.slice(0, 64), self));
          soon(arrival);
        }
        pairs.forEach(Checks.Ends::close);
      } finally {
        Reference.reachabilityFence(all);
      }
    }
  }
}
