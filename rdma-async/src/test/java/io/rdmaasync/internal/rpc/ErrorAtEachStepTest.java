package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.Call;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallException;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** An error in any step of a call costs at most its connection, and no call hangs or runs twice. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ErrorAtEachStepTest {
  @Test
  void anErrorEndsOneConnection() throws Exception {
    Class<?> copy = new ThrowingLoader(Script.class).loadClass(Script.class.getName());
    ((Runnable) copy.getConstructor().newInstance()).run();
  }

  @Test
  void aCallerWhoseStackOverflowsHarmsNoCall() throws InterruptedException {
    try (var fabric = Fabric.named("tcp")) {
      var client = new Service(fabric).client();
      var buffer = fabric.client().allocate(20_000, Access.REMOTE_WRITE);
      Runnable calls =
          () -> {
            client.call(new byte[1], buffer, PATIENCE).cancel(false);
            client.call(new byte[1], buffer, PATIENCE).join();
          };
      calls.run();
      var name = fabric.client().status().connections().getFirst().name();
      var overflows = new AtomicInteger();

      Thread.ofPlatform().stackSize(256 << 10).start(() -> atEachDepth(calls, overflows)).join();

      assertThat(overflows).hasPositiveValue();
      await(client.idle(buffer));
      assertThat(await(client.call(new byte[1], buffer, PATIENCE))).isEqualTo(1);
      assertThat(fabric.client().status().connections().getFirst().name()).isEqualTo(name);
    }
  }

  /** Tries the work at the very end of the stack, and then a frame higher until it fits. */
  @SuppressWarnings("InfiniteRecursion") // the overflow is the point
  private static void atEachDepth(Runnable work, AtomicInteger overflows) {
    try {
      atEachDepth(work, overflows);
    } catch (StackOverflowError e) {
      overflows.incrementAndGet();
      work.run();
    }
  }

  /** Runs again and again, until each place in the code that it reaches has thrown once. */
  public static final class Script implements Runnable {
    private static final int BYTES = 70_000;
    private static final CallOptions OPTIONS =
        CallOptions.defaults().withMemoryBytes(1 << 20).withMaxReconnectDelay(Duration.ofMillis(1));
    private static final byte ECHO = 0;
    private static final byte FAIL = 1;
    private static final byte HOLD = 2;

    private static final Set<String> THROWN = ConcurrentHashMap.newKeySet();
    private static final AtomicBoolean ARMED = new AtomicBoolean();
    private static volatile String latest;

    private final Set<Integer> ran = ConcurrentHashMap.newKeySet();
    private final Set<Integer> ranTwice = ConcurrentHashMap.newKeySet();
    private final Set<Integer> neverRun = new HashSet<>();
    private final Map<Integer, CompletableFuture<Void>> started = new ConcurrentHashMap<>();
    private int number;

    /** Tells places apart by their callers too, since the same step has another catch in each. */
    public static void step() {
      if (!ARMED.get()) {
        return;
      }
      String place =
          StackWalker.getInstance()
              .walk(frames -> frames.skip(1).limit(3).map(Script::describe).toList())
              .toString();
      if (!THROWN.contains(place) && ARMED.compareAndSet(true, false)) {
        THROWN.add(place);
        latest = place;
        throw new OutOfMemoryError("thrown by the test");
      }
    }

    private static String describe(StackWalker.StackFrame frame) {
      return frame.getClassName().contains(".rpc.") && !frame.getClassName().contains("Test")
          ? frame + "@" + frame.getByteCodeIndex()
          : "";
    }

    @Override
    public void run() {
      var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      try (var near = Device.software();
          var far = Device.software();
          var server = CallServer.bind(far, address, OPTIONS, this::handle);
          var bystander = CallClient.to(near, server.localAddress(), OPTIONS)) {
        await(bystander.call(request(ECHO, 8)));
        var bystanders = far.status().connections().getFirst().name();
        do {
          try (var client = CallClient.to(near, server.localAddress(), OPTIONS)) {
            ARMED.set(true);
            exercise(near, client);
          } catch (AssertionError e) {
            throw new AssertionError("after an error at " + latest, e);
          }
          until("one client is left after " + latest, () -> hasOneConnection(far));
        } while (!ARMED.getAndSet(false));
        await(bystander.call(request(ECHO, 8)));
        assertThat(far.status().connections().getFirst().name()).isEqualTo(bystanders);
        await(server.shutdown(PATIENCE));
      }
      assertThat(THROWN).hasSizeGreaterThan(100);
      assertThat(ranTwice).isEmpty();
      assertThat(neverRun).noneMatch(ran::contains);
    }

    /** Reading the counters is a step of the calls' code too, so it may be the one that throws. */
    private static boolean hasOneConnection(Device device) {
      try {
        return device.status().connections().size() == 1;
      } catch (OutOfMemoryError e) {
        return false;
      }
    }

    private void handle(Call call) {
      var request = ByteBuffer.wrap(call.requestBytes());
      int id = request.getInt();
      if (!ran.add(id)) {
        ranTwice.add(id);
      }
      switch (request.get()) {
        case ECHO -> call.reply(call.request());
        case FAIL -> call.fail("as asked");
        default -> {
          call.replyLater();
          call.onCancel(() -> {});
          started.get(id).complete(null);
        }
      }
    }

    private byte[] request(byte order, int bytes) {
      started.put(++number, new CompletableFuture<>());
      return ByteBuffer.wrap(pattern(number, bytes)).putInt(number).put(order).array();
    }

    private void exercise(Device device, CallClient client) {
      for (int bytes : new int[] {8, BYTES}) {
        byte[] request = request(ECHO, bytes);
        outcome(() -> client.call(request)).ifPresent(reply -> assertSame(reply, request));
        byte[] leased = request(ECHO, bytes);
        outcome(() -> client.callForLease(leased, PATIENCE))
            .ifPresent(
                lease -> {
                  try (lease) {
                    assertSame(lease.segment().toArray(ValueLayout.JAVA_BYTE), leased);
                  }
                });
      }
      for (Access[] access : new Access[][] {{}, {Access.REMOTE_READ, Access.REMOTE_WRITE}}) {
        byte[] request = request(ECHO, BYTES);
        var from = regionOf(device, request, access);
        var into = device.allocate(BYTES, access);
        outcome(() -> client.call(from, into, PATIENCE)).ifPresent(_ -> assertHolds(into, request));
        assertThat(outcome(() -> client.call(request(HOLD, 8), into, Duration.ofMillis(5))))
            .isEmpty();
        from.close();
        into.close();
        await(CompletableFuture.allOf(from.closed(), into.closed()));
      }
      assertThat(outcome(() -> client.call(request(FAIL, 8)))).isEmpty();
      // Closing the client must cancel this one, or the server's shutdown would never end.
      outcome(() -> client.call(request(HOLD, 8)).applyToEither(hasStarted(), reply -> reply));
    }

    private CompletableFuture<byte[]> hasStarted() {
      return started.get(number).thenApply(_ -> new byte[0]);
    }

    /** Returns the call's result, or nothing if it failed in a way that the error explains. */
    private <T> Optional<T> outcome(Supplier<CompletableFuture<T>> call) {
      CompletableFuture<T> future;
      try {
        future = call.get();
      } catch (OutOfMemoryError e) {
        neverRun.add(number);
        return Optional.empty();
      }
      await(future.handle((_, _) -> true));
      if (!future.isCompletedExceptionally()) {
        return Optional.of(future.join());
      }
      var failure = (CallException) future.exceptionNow();
      assertThat(failure.kind()).as(failure.toString()).isNotIn(Kind.PROTOCOL, Kind.ACCESS);
      assertThat(failure).hasMessageNotContaining("time-out of " + PATIENCE.toMillis());
      if (!failure.mayHaveTakenEffect()) {
        neverRun.add(number);
      }
      return Optional.empty();
    }
  }
}
