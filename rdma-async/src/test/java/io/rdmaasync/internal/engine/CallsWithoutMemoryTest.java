package io.rdmaasync.internal.engine;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallServer;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Calls on a device that refuses to register any more memory. */
class CallsWithoutMemoryTest {
  @Test
  void bothEndsCopyBodiesAndDoNotTryAgainForEachCall() {
    var full = new AtomicBoolean();
    var refusals = new AtomicInteger();
    Runnable refuse =
        () -> {
          if (full.get()) {
            refusals.incrementAndGet();
            throw new RdmaException(Kind.RESOURCES, "no lockable memory is left");
          }
        };
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    byte[] bytes = pattern(1, 20_000);
    try (var device = FaultyDevice.open("ProviderDomain.register", refuse);
        var server = CallServer.bind(device, address, call -> call.reply(call.request()));
        var client = CallClient.to(device, server.localAddress());
        var request = regionOf(device, bytes, Access.REMOTE_READ);
        var reply = device.allocate(bytes.length, Access.REMOTE_WRITE)) {
      await(client.call(new byte[1]));
      full.set(true);

      for (int i = 0; i < 50; i++) {
        reply.segment().fill((byte) 0);
        assertThat(await(client.call(request, reply, PATIENCE))).isEqualTo(bytes.length);
        assertHolds(reply, bytes);
        try (var lease = await(client.callForLease(request, PATIENCE))) {
          assertSame(lease.segment().toArray(ValueLayout.JAVA_BYTE), bytes);
        }
      }

      assertThat(refusals).hasValueBetween(1, 25);
    }
  }
}
