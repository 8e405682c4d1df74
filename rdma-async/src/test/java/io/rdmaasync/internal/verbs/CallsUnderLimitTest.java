package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Bytes.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallServer;
import io.rdmaasync.Device;
import io.rdmaasync.conformance.Fabric;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Calls with default options, for a user with the usual {@code ulimit -l} of 8 MiB. */
@Tag("lab")
class CallsUnderLimitTest {
  @Test
  void bodiesOfAnySizeArriveAndThoseThatFitAreWritten() {
    var limited =
        List.of("prlimit", "--memlock=8388608", "setpriv", "--bounding-set=-ipc_lock", "--");
    try (var fabric = Fabric.named("verbs")) {
      assertThat(Processes.java(limited, true, Program.class, fabric.address().getHostAddress()))
          .contains("500000 written", "3000000 copied", "room is left")
          .doesNotContain("wrong", "cannot register");
    }
  }

  static final class Program {
    public static void main(String[] arguments) {
      var address = new InetSocketAddress(arguments[0], 0);
      CallHandler handler =
          call -> call.reply(pattern(1, ByteBuffer.wrap(call.requestBytes()).getInt()));
      try (var device = Device.open("rxe0");
          var server = CallServer.bind(device, address, handler);
          var client = CallClient.to(device, server.localAddress());
          var request = device.allocate(100_000, Access.REMOTE_READ)) {
        for (int size : new int[] {500_000, 3_000_000}) {
          request.segment().asByteBuffer().putInt(size);
          try (var lease = client.callForLease(request, PATIENCE).join()) {
            boolean right = lease.segment().mismatch(MemorySegment.ofArray(pattern(1, size))) < 0;
            String how = lease.segment().isNative() ? " written" : " copied";
            System.out.println(size + (right ? how : " wrong"));
          }
        }
        device.allocate(1 << 20).close();
        System.out.println("room is left");
      }
    }
  }
}
