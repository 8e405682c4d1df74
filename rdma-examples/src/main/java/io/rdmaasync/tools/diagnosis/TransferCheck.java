package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.Access;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.ReadTargets;
import io.rdmaasync.tools.peer.LocalConnection;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/** The last check. It writes, reads and sends between two queue pairs of one port, and compares. */
final class TransferCheck {
  private static final int BYTES = 64 << 10;

  private TransferCheck() {}

  static Finding on(String name, int number) {
    String port = name.equals(Device.SOFTWARE) ? "the software device" : name + " port " + number;
    try (var device = Device.open(DeviceOptions.defaults().withName(name).withPort(number))) {
      run(device);
      return Finding.ok(
          "loopback",
          "%s wrote, read and sent %s to itself, and every byte arrived"
              .formatted(port, Sizes.exact(BYTES)));
    } catch (RuntimeException e) {
      return Finding.problem(
          "loopback",
          "a loopback transfer on " + port + " failed: " + ToolException.from(e).getMessage(),
          "cure what is listed above; if nothing is, the kernel may say why: sudo dmesg | tail");
    }
  }

  private static void run(Device device) {
    var options =
        QueuePairOptions.defaults()
            .withSendDepth(4)
            .withReceiveDepth(4)
            .withStallTimeout(Duration.ofSeconds(10));
    byte[] pattern = new byte[BYTES];
    new SplittableRandom().nextBytes(pattern);
    try (var near = device.allocate(BYTES);
        var readBack = ReadTargets.allocate(device, BYTES);
        var far = device.allocate(BYTES, Access.REMOTE_WRITE, Access.REMOTE_READ);
        var link = LocalConnection.connect(device, options, device, options)) {
      near.segment().copyFrom(MemorySegment.ofArray(pattern));
      link.near().write(near, far.remote()).join();
      // On iWARP a completed write may not have arrived yet. The read is answered only after it
      // has.
      link.near().read(readBack, far.remote()).join();
      compare("write", far, pattern);
      compare("read", readBack, pattern);

      far.segment().fill((byte) 0);
      var received = link.far().recv(far);
      link.near().send(near).join();
      received.orTimeout(10, TimeUnit.SECONDS).join();
      compare("send", far, pattern);
    }
  }

  private static void compare(String operation, MemorySlice memory, byte[] pattern) {
    long wrong = memory.segment().mismatch(MemorySegment.ofArray(pattern));
    if (wrong >= 0) {
      throw ToolException.failed("byte " + wrong + " was wrong after the " + operation);
    }
  }
}
