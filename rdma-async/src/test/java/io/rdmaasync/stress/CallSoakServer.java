package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.BufferPool;
import io.rdmaasync.Call;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.conformance.Bytes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/**
 * The handler of the soak's calls. It checks each request, and poisons the memory of each request
 * and reply as soon as that is its own again, so that a late transfer shows as a wrong byte.
 */
final class CallSoakServer implements CallHandler {
  /** So small that calls wait for their turn, and some bodies find no memory. */
  static final CallOptions OPTIONS =
      CallOptions.defaults()
          .withConnection(ConnectionOptions.defaults().withLivenessTimeout(SoakClient.LIVENESS))
          .withMaxBodyBytes(Order.MAX_BYTES)
          .withMaxCalls(3)
          .withMaxCallsPerConnection(3)
          .withMemoryBytes(512 << 10)
          .withMaxReconnectDelay(Duration.ofMillis(200));

  static final byte POISON = (byte) 0xdb;

  private static final int REMEMBERED_CALLS = 20_000;

  /** All that a call does follows from its number, which starts its request. */
  record Order(long number, int requestBytes, int replyBytes, int pauseMicros, Reply reply) {
    static final int MAX_BYTES = 200_000;

    enum Reply {
      ARRAY,
      REGISTERED,
      LATER,
      FILE,
      FAIL
    }

    static Order of(long number) {
      var random = new SplittableRandom(number);
      return new Order(
          number,
          2 * Long.BYTES + size(random),
          size(random),
          random.nextInt(4) == 0 ? random.nextInt(5000) : 0,
          random.nextInt(20) == 0 ? Reply.FAIL : Reply.values()[random.nextInt(4)]);
    }

    private static int size(SplittableRandom random) {
      return random.nextInt(random.nextBoolean() ? 10_000 : MAX_BYTES - 2 * Long.BYTES);
    }

    byte[] request() {
      return ByteBuffer.wrap(pattern(number, requestBytes)).putLong(number).array();
    }

    byte[] expectedReply() {
      return pattern(~number, replyBytes);
    }
  }

  private final BufferPool pool;
  private final Consumer<Throwable> findings;

  /** The latest calls that have run, or that a client was told never would. */
  private final SequencedSet<Long> spent = new LinkedHashSet<>();

  CallSoakServer(BufferPool pool, Consumer<Throwable> findings) {
    this.pool = pool;
    this.findings = findings;
  }

  /**
   * Serves on the given loopback port if that is free, prints its port, and ends with its input.
   */
  public static void main(String[] arguments) throws IOException {
    try (var device = SoakClient.openDevice();
        var pool = device.createPool(PoolOptions.defaults().withBudgetBytes(1 << 20))) {
      var handler = new CallSoakServer(pool, finding -> System.out.println("wrong: " + finding));
      CallServer server = handler.bind(device, Integer.parseInt(arguments[0]));
      System.out.println(server.localAddress().getPort());
      System.in.readAllBytes();
      await(server.shutdown(PATIENCE));
      until("the leases are back", () -> pool.availableBytes() == 1 << 20);
    }
  }

  CallServer bind(Device device, int preferredPort) {
    var loopback = InetAddress.getLoopbackAddress();
    try {
      return CallServer.bind(device, new InetSocketAddress(loopback, preferredPort), OPTIONS, this);
    } catch (RdmaException taken) {
      return CallServer.bind(device, new InetSocketAddress(loopback, 0), OPTIONS, this);
    }
  }

  /** Notes that a call has run or never will. Only one of these may be so, and only once. */
  synchronized void spend(long number) {
    assertThat(spent.add(number)).as("call %d is neither repeated nor denied", number).isTrue();
    if (spent.size() > REMEMBERED_CALLS) {
      spent.removeFirst();
    }
  }

  @Override
  public void handle(Call call) throws Exception {
    Order order;
    try {
      order = Order.of(ByteBuffer.wrap(call.requestBytes()).getLong());
      assertSame(call.requestBytes(), order.request());
      spend(order.number());
    } catch (AssertionError | RuntimeException e) {
      // The caller may have given up, and would then not hear of it.
      findings.accept(e);
      throw e;
    }
    call.request().fill(POISON);
    Thread.sleep(Duration.ofNanos(1000L * order.pauseMicros()));
    byte[] reply = order.expectedReply();
    switch (order.reply()) {
      case FAIL -> call.fail("call " + order.number());
      case LATER -> {
        call.replyLater();
        Thread.startVirtualThread(() -> call.reply(reply));
      }
      case ARRAY -> {
        call.reply(reply);
        Arrays.fill(reply, POISON);
      }
      case FILE -> {
        try (var file =
            FileChannel.open(Files.createTempFile("soak", ""), READ, WRITE, DELETE_ON_CLOSE)) {
          file.write(ByteBuffer.wrap(reply), order.requestBytes());
          call.reply(file, order.requestBytes(), reply.length);
        }
      }
      case REGISTERED -> {
        try (var lease = pool.acquire(Order.MAX_BYTES, PATIENCE)) {
          call.reply(Bytes.fill(lease.slice(0, reply.length), reply));
          lease.segment().fill(POISON);
        }
      }
    }
  }
}
