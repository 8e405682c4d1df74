package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Admission;
import io.rdmaasync.BufferPool;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.ConnectionRequest;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.shortage.Crowd;
import io.rdmaasync.shortage.Overflows;
import io.rdmaasync.shortage.SmallJvm;
import io.rdmaasync.stress.Conversation.Account;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A server that outlives every fault, with one client in its process and two in others, of which
 * one connects through shared memory and one over TCP. Beside them run a {@link CallSoak} and a
 * {@link StreamSoak}. {@code rdma.soak.seconds} sets the duration, and {@code rdma.seed} the faults
 * and the traffic.
 */
@Tag("soak")
class SoakTest {
  private static final Duration DURATION =
      Duration.ofSeconds(Long.getLong("rdma.soak.seconds", 600));
  private static final long SEED = Long.getLong("rdma.seed", 1);
  private static final Duration WARM_UP = Duration.ofSeconds(10);
  private static final long SLACK_BYTES = 1 << 20;

  static final List<String> CHILD_FLAGS =
      List.of(
          "-Xmx48m",
          "-Drdma.patience=" + PATIENCE.toSeconds(),
          "-Drdma.waiterPolling=" + Fabric.pollerOptions().waiterPolling());

  private enum Fault {
    KILL,
    SHORT_FREEZE,
    LONG_FREEZE,
    RESET,
    SILENCE,
    CLOSE,
    SHUTDOWN,
    FULL_HEAP,
    NO_DESCRIPTORS,
    STACK_OVERFLOWS,
    SHORT_WAITS_AND_BUSY_CARRIERS
  }

  private final SplittableRandom random = new SplittableRandom(SEED);
  private final CallSoak calls = new CallSoak(SEED);
  private final StreamSoak streams = new StreamSoak(SEED);
  private final Audit audit = new Audit();
  private final Map<Fault, Integer> faults = new EnumMap<>(Fault.class);
  private final Set<QueuePair> served = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Void> failure = new CompletableFuture<>();
  private final List<Child> children = new ArrayList<>();
  private final Set<ConnectionInfo.Path> paths = ConcurrentHashMap.newKeySet();
  private int clientsStarted;
  private Device device;

  private record Child(Process process, CompletableFuture<?> reading, boolean tcpOnly) {}

  @AfterEach
  void killChildren() {
    children.forEach(child -> child.process().destroyForcibly());
  }

  @Test
  void nothingIsLostDoubledOrLeaked() throws Exception {
    var options = SoakClient.options("").withAdmission(request -> completedFuture(admit(request)));
    var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    device = SoakClient.openDevice();
    try (var _ = device;
        var pool = device.createPool(SoakClient.POOL);
        var acceptor = Acceptor.bind(device, anyPort, options);
        var relay = new Relay(acceptor.localAddress())) {
      var _ = watched(() -> serve(acceptor, pool)); // fails when the acceptor closes
      // So that the baseline has their classes.
      Overflows.round(device);
      crowd();
      soak(WARM_UP, relay, pool);
      var baseline = Footprint.settled(() -> 0);
      soak(DURATION, relay, pool);
      System.out.println("before " + baseline);
      System.out.println("after  " + baseline.awaitReturn(() -> 0, SLACK_BYTES));
      assertThat(device.poller().counters().sendsInFlight()).isZero();
      assertThat(device.poller().counters().receivesInFlight()).isZero();
    }
    assertThat(paths)
        .containsExactlyInAnyOrder(
            ConnectionInfo.Path.IN_PROCESS,
            ConnectionInfo.Path.SHARED_MEMORY,
            ConnectionInfo.Path.TCP);
    assertThat(audit.endings()).containsKeys("PEER_CLOSED", "PEER_LOST");
    assertThat(calls.counts())
        .containsKeys(
            "replied",
            "leased",
            "cancelled",
            "TIMEOUT",
            "HANDLER_FAILED",
            "PEER_LOST",
            "server killed");
    assertThat(streams.counts()).containsKeys("bytes", "closed", "aborted", "grown", "shrunk");
    assertThat(List.of(Impatient.TIME_OUTS.get(), Impatient.INTERRUPTS.get())).doesNotContain(0L);
    until(
        "the library's threads have ended",
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("rdma-")));
  }

  private static Admission admit(ConnectionRequest request) {
    String id = new String(request.userData(), UTF_8);
    return Admission.accept().withQueuePair(SoakClient.options(id).queuePair());
  }

  private void serve(Acceptor acceptor, BufferPool pool) {
    while (true) {
      QueuePair queuePair;
      try {
        queuePair = Impatient.once(acceptor::accept, Impatient.randomMicros());
      } catch (InterruptedException | TimeoutException _) {
        continue;
      }
      served.add(queuePair);
      paths.add(queuePair.connection().path());
      String id = new String(queuePair.connection().peerUserData(), UTF_8);
      var _ =
          watched(new Conversation(id, queuePair, pool, audit::fromServer)::run)
              .whenComplete((_, _) -> served.remove(queuePair));
    }
  }

  private void soak(Duration duration, Relay relay, BufferPool pool) throws Exception {
    var stop = new CompletableFuture<Void>();
    String name = nextName();
    var neighbour = watched(() -> SoakClient.run(name, relay.address(), stop, audit::fromClient));
    var streaming = watched(() -> streams.run(stop));
    var calling = watched(startCalls(stop));
    startChild(relay, false);
    startChild(relay, true);
    try {
      injectFor(duration, relay);
    } finally {
      stop.complete(null);
    }
    for (Child child : children) {
      child.process().getOutputStream().close();
    }
    for (Child child : children) {
      if (!child.process().waitFor(PATIENCE.multipliedBy(2))) {
        throw new AssertionError("a client hangs; its threads are in " + dump(child.process()));
      }
      await(child.reading());
      assertThat(child.process().exitValue()).isZero();
    }
    children.clear();
    await(neighbour);
    await(calling);
    await(streaming);
    until("every conversation has ended", () -> served.isEmpty() && relay.lines().isEmpty());
    failure.getNow(null);
    until(
        "the server's leases are back",
        () -> pool.availableBytes() == SoakClient.POOL.budgetBytes());
    until(
        "the server's slabs are free",
        () -> device.status().registeredBytes() == SoakClient.POOL.budgetBytes());
    audit.settleTheRest();
    report(duration);
  }

  private CompletableFuture<Void> startCalls(CompletableFuture<Void> stop) {
    return CompletableFuture.runAsync(
        () -> assertThatNoException().isThrownBy(() -> calls.run(stop)),
        Thread.ofPlatform().daemon()::start);
  }

  private static Path dump(Process process) throws Exception {
    Path file = Files.createTempDirectory("soak").resolve("threads.txt");
    String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
    new ProcessBuilder(jcmd, "" + process.pid(), "Thread.dump_to_file", file.toString())
        .start()
        .waitFor(PATIENCE);
    return file;
  }

  private void injectFor(Duration duration, Relay relay) throws Exception {
    for (Duration left = duration; left.isPositive(); left = left.minusMinutes(1)) {
      long messages = audit.messages();
      long end = System.nanoTime() + Math.min(left.toNanos(), Duration.ofMinutes(1).toNanos());
      while (System.nanoTime() - end < 0) {
        Thread.sleep(random.nextInt(1000));
        failure.getNow(null);
        inject(relay);
      }
      if (left.toMinutes() > 1) {
        assertThat(audit.messages()).as("the messages, a minute on").isGreaterThan(messages);
        report(duration.minus(left).plusMinutes(1));
      }
    }
  }

  private void inject(Relay relay) throws Exception {
    Fault fault = Fault.values()[random.nextInt(Fault.values().length)];
    int victim = random.nextInt(children.size());
    int choice = random.nextInt(Integer.MAX_VALUE);
    // A new JVM is dear, and a long freeze leaves little time for the other faults.
    if ((fault == Fault.KILL || fault == Fault.LONG_FREEZE) && random.nextInt(3) > 0) {
      return;
    }
    faults.merge(fault, 1, Integer::sum);
    Process process = children.get(victim).process();
    assertThat(process.isAlive()).as("a client that was not killed is alive").isTrue();
    switch (fault) {
      case KILL -> {
        process.toHandle().destroyForcibly(); // unlike the process, it leaves the output open
        await(children.get(victim).reading());
        process.destroyForcibly();
        startChild(relay, children.remove(victim).tcpOnly());
      }
      case SHORT_FREEZE -> freeze(process, SoakClient.LIVENESS.dividedBy(4));
      case LONG_FREEZE -> freeze(process, SoakClient.LIVENESS.multipliedBy(8).dividedBy(5));
      case FULL_HEAP -> startSpell(process, Spells.HEAP);
      case NO_DESCRIPTORS -> startSpell(process, Spells.DESCRIPTORS);
      case STACK_OVERFLOWS -> Overflows.round(device);
      case SHORT_WAITS_AND_BUSY_CARRIERS -> crowd();
      case RESET -> pick(relay.lines(), choice).ifPresent(Relay.Line::reset);
      case SILENCE -> pick(relay.lines(), choice).ifPresent(Relay.Line::silence);
      case CLOSE, SHUTDOWN ->
          pick(List.copyOf(served), choice)
              .ifPresent(one -> SoakClient.end(one, fault == Fault.SHUTDOWN));
    }
  }

  /** On the server's own device, whose conversations must get through it. */
  private void crowd() throws Exception {
    try (var crowd = new Crowd(device)) {
      for (int spell = 0; spell < 10; spell++) {
        crowd.checkThatAllMove();
        crowd.checkABusySpell();
      }
    }
  }

  private static <T> Optional<T> pick(List<T> all, int choice) {
    return all.isEmpty() ? Optional.empty() : Optional.of(all.get(choice % all.size()));
  }

  private static void startSpell(Process process, char letter) throws IOException {
    process.getOutputStream().write(letter);
    process.getOutputStream().flush();
  }

  static void freeze(Process process, Duration duration) throws Exception {
    signal(process, "STOP");
    Thread.sleep(duration);
    signal(process, "CONT");
  }

  private static void signal(Process process, String name) throws Exception {
    var kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid());
    assertThat(kill.inheritIO().start().waitFor()).isZero();
  }

  /** Returns once the child has had messages delivered. */
  private void startChild(Relay relay, boolean tcpOnly) throws IOException {
    var flags = new ArrayList<>(CHILD_FLAGS);
    flags.add("-D" + SoakClient.TCP_ONLY + "=" + tcpOnly);
    Process process =
        SmallJvm.of(flags, SoakClient.class, nextName(), String.valueOf(relay.address().getPort()))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    var talking = new CompletableFuture<Void>();
    Runnable read =
        () ->
            process
                .inputReader()
                .lines()
                .map(Account::parse)
                .forEach(
                    account -> {
                      audit.fromClient(account);
                      if (account.delivered() > 0) {
                        talking.complete(null);
                      }
                    });
    // On a platform thread, since reading a pipe would hold a carrier.
    var reading = watched(CompletableFuture.runAsync(read, Thread.ofPlatform().daemon()::start));
    children.add(new Child(process, reading, tcpOnly));
    await(talking);
  }

  private String nextName() {
    return SEED + "." + clientsStarted++;
  }

  private CompletableFuture<Void> watched(Runnable task) {
    return watched(inBackground(task));
  }

  private CompletableFuture<Void> watched(CompletableFuture<Void> task) {
    return task.whenComplete(
        (_, error) -> {
          if (error != null) {
            failure.completeExceptionally(error);
          }
        });
  }

  private void report(Duration elapsed) {
    System.out.println(
        elapsed.toSeconds()
            + " s: "
            + audit.messages()
            + " messages on "
            + audit.connections()
            + " connections, "
            + Impatient.TIME_OUTS
            + " time-outs and "
            + Impatient.INTERRUPTS
            + " interrupts here, ends "
            + audit.endings()
            + ", faults "
            + faults
            + ", calls "
            + calls.counts()
            + ", streams "
            + streams.counts());
  }
}
