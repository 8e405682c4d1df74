package io.rdmaasync.bench;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallServer;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.temporal.ChronoUnit;

/**
 * A {@link WarmProgram} that makes calls on one connection, with both ends in this process. A short
 * reply is an array, and a long one goes from registered memory into registered memory.
 *
 * <p>Arguments: the device; the callers; the bytes of a request; the bytes of a reply; and {@code
 * leases} to take long replies in leases.
 */
public final class CallLoop {
  private static final int LONGEST_ARRAY = 8 << 10;
  private static final Duration NO_DEADLINE = ChronoUnit.FOREVER.getDuration();

  private CallLoop() {}

  public static void main(String[] args) {
    var options =
        DeviceOptions.defaults()
            .withName(args[0])
            .withInProcessPath(false)
            .withSharedMemoryPath(false);
    int callers = Integer.parseInt(args[1]);
    byte[] request = new byte[Integer.parseInt(args[2])];
    byte[] reply = new byte[Integer.parseInt(args[3])];
    boolean arrays = reply.length <= LONGEST_ARRAY;
    boolean leases = args.length > 4;
    try (var near = Device.open(options);
        var far = Device.open(options);
        var stored = far.allocate(reply.length);
        var buffers = near.allocate((long) callers * reply.length, Access.REMOTE_WRITE);
        var server =
            CallServer.bind(
                far,
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                arrays ? call -> call.reply(reply) : call -> call.reply(stored));
        var client = CallClient.to(near, server.localAddress())) {
      stored.segment().fill((byte) 0x5a);
      WarmProgram.serve(
          new Callers(
              callers,
              caller -> {
                if (leases) {
                  try (var lease = client.callForLease(request, NO_DEADLINE).join()) {
                    checkLength(lease.length(), reply);
                  }
                  return;
                }
                int length =
                    arrays
                        ? client.call(request).join().length
                        : client
                            .call(
                                request,
                                buffers.slice((long) caller * reply.length, reply.length),
                                NO_DEADLINE)
                            .join();
                checkLength(length, reply);
              }));
    }
  }

  private static void checkLength(int length, byte[] reply) {
    if (length != reply.length) {
      throw new IllegalStateException("a reply had " + length + " bytes");
    }
  }
}
