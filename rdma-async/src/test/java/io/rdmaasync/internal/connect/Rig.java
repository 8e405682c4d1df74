package io.rdmaasync.internal.connect;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.QueuePair;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.internal.runtime.LimitedLog;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;

/** Two software devices, a record of the queue pairs made, and what was logged. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class Rig {
  static final ConnectionOptions DEFAULTS = ConnectionOptions.defaults();
  static final Duration BRIEF = Duration.ofMillis(400);

  final Fabric fabric = Fabric.named("in-process");
  final List<QueuePair> made = new CopyOnWriteArrayList<>();

  /** The defaults, but each queue pair is added to {@link #made}. */
  final ConnectionOptions counted = DEFAULTS.withBeforeConnect(made::add);

  private final ByteArrayOutputStream log = new ByteArrayOutputStream();
  private final PrintStream stderr = System.err;

  @BeforeEach
  void captureLog() {
    LimitedLog.flush();
    System.setErr(new PrintStream(log, true, StandardCharsets.UTF_8));
  }

  @AfterEach
  void closeRig() {
    try {
      fabric.close();
    } finally {
      LimitedLog.flush();
      System.setErr(stderr);
    }
  }

  /** Leaves out the regions that earlier tests dropped, which any collection may report. */
  String log() {
    LimitedLog.flush();
    return log.toString(StandardCharsets.UTF_8)
        .replaceAll("(?m)^.*LeakWatch - The memory region .*\\R", "");
  }

  void awaitLogged(String text) {
    Await.until("the log has '" + text + "'", () -> log().contains(text));
  }

  Acceptor bind(ConnectionOptions options) {
    return fabric.bind(fabric.server(), options);
  }

  CompletableFuture<QueuePair> connect(Acceptor acceptor, ConnectionOptions options) {
    return connect(acceptor.localAddress(), options);
  }

  CompletableFuture<QueuePair> connect(InetSocketAddress address, ConnectionOptions options) {
    return Connector.to(fabric.client(), address, options).connect().thenApply(fabric::own);
  }

  RawPeer stranger(Acceptor acceptor) throws IOException {
    return fabric.own(RawPeer.to(acceptor.localAddress()));
  }

  void assertServes(Acceptor acceptor, ConnectionOptions options) {
    assertWorks(fabric.connect(fabric.client(), options, acceptor));
  }

  static void assertWorks(Fabric.Pair pair) {
    try (var out = pair.client().domain().allocate(8);
        var in = pair.server().domain().allocate(8)) {
      byte[] message = Bytes.pattern(1, 8);
      var received = pair.server().recv(in);
      Await.await(pair.client().send(Bytes.fill(out, message)));
      Await.await(received);
      Bytes.assertHolds(in, message);
    }
  }

  static List<Thread> loops() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals("rdma-connect"))
        .toList();
  }

  void awaitAllClosed() {
    made.forEach(queuePair -> Await.await(queuePair.closed()));
  }
}
