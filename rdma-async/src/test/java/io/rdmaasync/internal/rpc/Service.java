package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Call;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallException;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import java.net.InetSocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * A server for tests, and the way to its clients. It answers each request with the request itself,
 * unless the test has taken over the handling.
 */
final class Service {
  /** Small, so that the lab has little memory to register. */
  static final CallOptions OPTIONS = CallOptions.defaults().withMemoryBytes(1 << 20);

  /** A call whose handler waits until the test lets it go, or it is cancelled. */
  record Held(Call call, CompletableFuture<CallHandler> next, CompletableFuture<Void> cancelled) {
    void echo() {
      next.complete(Service::echo);
    }
  }

  final CallServer server;
  volatile CallHandler handler = Service::echo;

  private final Fabric fabric;
  private final BlockingQueue<Held> held = new LinkedBlockingQueue<>();

  Service(Fabric fabric) {
    this(fabric, OPTIONS);
  }

  Service(Fabric fabric, CallOptions options) {
    this(fabric, options, 0);
  }

  Service(Fabric fabric, CallOptions options, int port) {
    this.fabric = fabric;
    var address = new InetSocketAddress(fabric.address(), port);
    server =
        fabric.own(
            CallServer.bind(fabric.server(), address, options, call -> handler.handle(call)));
  }

  static void echo(Call call) {
    call.reply(call.request());
  }

  /** Returns how the call failed, having checked the kind and whether it may have run. */
  static CallException failed(Future<?> call, boolean mayHaveRun, Kind... kinds) {
    var failure = (CallException) failure(call, kinds);
    assertThat(failure.mayHaveTakenEffect()).as(failure.toString()).isEqualTo(mayHaveRun);
    return failure;
  }

  CallClient client() {
    return client(OPTIONS);
  }

  CallClient client(CallOptions options) {
    return fabric.own(CallClient.to(fabric.client(), server.localAddress(), options));
  }

  /** From now on every call with a request that is not empty waits to be let go. */
  Service holdCalls() {
    handler =
        call -> {
          if (call.requestLength() == 0) {
            call.reply();
            return;
          }
          var one = new Held(call, new CompletableFuture<>(), new CompletableFuture<>());
          call.onCancel(
              () -> {
                one.cancelled.complete(null);
                one.next.complete(_ -> {});
              });
          held.add(one);
          one.next.get().handle(call);
        };
    return this;
  }

  Held nextHeld() {
    until("a handler runs", () -> !held.isEmpty());
    return held.remove();
  }

  /** Returns the calls whose handlers have started, and that {@link #nextHeld} has not yielded. */
  int unseenCalls() {
    return held.size();
  }
}
