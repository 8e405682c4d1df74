package io.rdmaasync.tools.perftest;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.TimedWait;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.StallDetector;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.ClientConnector;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.GidAdvice;
import io.rdmaasync.tools.peer.LocalConnection;
import io.rdmaasync.tools.peer.PathFlags;
import io.rdmaasync.tools.peer.SocketListener;
import io.rdmaasync.tools.peer.StartFlags;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Report;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A program of perftest as the other end. A run calls {@link #open}, {@link #connect}, {@link
 * #start}, {@link #watch}, and last one of the {@code finish} methods.
 *
 * <p>perftest has no message for a barrier. It swaps the first queue pair's {@link KeyRecord} again
 * instead. It uses the values each time, so every swap must repeat the true record.
 */
public final class PerftestPeer implements AutoCloseable {
  /** The least memory to offer a bandwidth client for each queue pair. */
  public static final int MIN_OFFER_BYTES = PerftestSocket.MAX_PAGE_BYTES;

  /**
   * Without this flag, perftest 25.01 and later lets a ConnectX-8 place data out of order, which
   * both ends must ask for. It is the peer's card that counts, so the flag is always given. Old
   * versions have it too, unlike {@code --no_ddp}.
   */
  private static final String PLAIN_QUEUE_PAIRS = " --use_old_post_send";

  /**
   * Messages may still arrive for this long after the peer has written to its socket or closed it.
   */
  private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(5);

  /**
   * What a one-sided bandwidth client tells its server at the end.
   *
   * @param count the messages on all the queue pairs together
   */
  public record Summary(long size, long count, double messagesPerSecond) {}

  /** Gets both ends of a warm-up ready, and returns what runs one pass. */
  public interface WarmUpSetup {
    /** The client's end uses {@code near}, and the server's {@code far}. */
    WarmUp.Pass prepare(QueuePair near, QueuePair far);
  }

  private final PerftestProgram program;
  private final PerftestFlags flags;
  private final ConnectionPlan plan;
  private final Device device;
  private final boolean gidNamed;
  private final Console console;
  private final Report report;
  private final List<QueuePair> queuePairs = new ArrayList<>();
  private List<RemoteMemory> offers = List.of();
  private String advice = "";
  private @Nullable SocketListener listener;
  private @Nullable PerftestSocket socket;

  /**
   * Creates the peer. {@code gidNamed} says whether the user chose a GID. On InfiniBand, only then
   * does perftest exchange GIDs.
   */
  public PerftestPeer(
      PerftestProgram program,
      PerftestFlags flags,
      ConnectionPlan plan,
      Device device,
      boolean gidNamed,
      Console console,
      Report report) {
    this.program = program;
    this.flags = flags;
    this.plan = plan;
    this.device = device;
    this.gidNamed = gidNamed;
    this.console = console;
    this.report = report;
  }

  /** Returns which program the peer is. */
  public PerftestProgram program() {
    return program;
  }

  /** Returns whether this end is the server. */
  public boolean server() {
    return plan.role() == ConnectionPlan.Role.SERVER;
  }

  /** Returns whether this end is a server that sees none of the transfers. */
  public boolean idle() {
    return server() && program.serverIsIdle();
  }

  /** Returns this end's device. */
  public Device device() {
    return device;
  }

  /** Returns where this end's results go. */
  public Report report() {
    return report;
  }

  /**
   * Starts to listen if this is the server, and prints the command line that the peer needs:
   * perftest exchanges no settings, and does not notice when they differ.
   */
  public void open(long size, long count, String moreFlags) throws IOException {
    Usage.require(
        !device.info().isIwarp(), "--perftest does not work on iWARP, where perftest needs -R");
    int port = plan.address().getPort();
    if (server()) {
      listener = new SocketListener(plan.address(), console);
      port = listener.port();
    }
    String command =
        program
            + (program.operation() == OperationKind.ATOMIC ? "" : " -s " + size)
            + " -n "
            + count
            + moreFlags
            + PLAIN_QUEUE_PAIRS
            + (flags.gigabits() && !program.latency() ? " --report_gbits" : "")
            + (port == StartFlags.DEFAULT_PORT ? "" : " -p " + port)
            + (server() ? " " + ownName() : "");
    advice = "check that it runs " + command;
    console.note("The " + (server() ? "client" : "server") + " must run: " + command);
    report.origin().put(Key.PEER_PROGRAM, program.toString());
    report.settings().put("Peer", command);
  }

  private String ownName() {
    return plan.address().getAddress().isAnyLocalAddress()
        ? report.host()
        : plan.address().getHostString();
  }

  /**
   * Warms up between two queue pairs of this process, because the peer would count the messages. If
   * the port cannot reach itself, the run goes on without a warm-up.
   */
  public WarmUp.Outcome warmUp(WarmUp warmUp, QueuePairOptions options, WarmUpSetup setup)
      throws InterruptedException {
    report.settings().put("Warm-up", warmUp + ", looped back within this process");
    if (idle() || Duration.ZERO.equals(warmUp.given())) {
      report.settings().put("Warm-up", "none");
      return WarmUp.Outcome.NONE;
    }
    try (var link = LocalConnection.connect(device, options, device, options)) {
      return warmUp.run(
          console,
          setup.prepare(link.near(), link.far()),
          more -> more && !console.stop().requested());
    } catch (ExecutionException | CompletionException | RdmaException | ToolException e) {
      console.note(
          "warning: there is no warm-up, as the port did not loop back: "
              + ToolException.from(e).getMessage());
      return new WarmUp.Outcome(WarmUp.Totals.NOTHING, false, _ -> true);
    }
  }

  /** Returns a queue pair for each range of memory that the peer is offered, which may be empty. */
  public List<QueuePair> createQueuePairs(QueuePairOptions options, List<RemoteMemory> offered) {
    offers = offered;
    offered.forEach(_ -> queuePairs.add(device.createQueuePair(options)));
    return List.copyOf(queuePairs);
  }

  /**
   * Connects to the peer, and then connects the queue pairs. For each of them, it returns {@code
   * size} bytes of the peer's memory.
   */
  public List<RemoteMemory> connect(PathFlags settings, long size) throws IOException {
    Socket tcp =
        listener != null ? listener.accept() : ClientConnector.dial(plan, flags.timeout(), console);
    socket =
        new PerftestSocket(tcp, server(), new TimedWait(flags.timeout(), console.stop()), advice);
    int pathMtu =
        socket.exchangeParameters(Math.min(settings.path().mtu(), device.info().activeMtu()));
    boolean sends = program.operation() == OperationKind.SEND;
    if (program.latency() && !sends) {
      swapKeys(0, "its address");
    }
    List<KeyRecord> theirs = swapAllKeys("its address");
    for (int q = 0; q < queuePairs.size(); q++) {
      console.stop().await(queuePairs.get(q).connect(theirs.get(q).endpoint().withMtu(pathMtu)));
    }
    String address = socket().peerAddress().getHostAddress();
    ConnectionFields.describe(List.of(queuePairs.getFirst().connection()), report);
    ConnectionFields.listSettings(report, settings);
    report
        .origin()
        .put(Key.PEER_HOST, address)
        .put(Key.PEER_ADDRESS, address)
        .put(Key.PEER_VERSION, socket().peerVersion());
    if (sends) {
      swapKeys(0, "word that it has connected");
    }
    swapAllKeys("word that it has connected");
    return theirs.stream().map(each -> RemoteMemory.of(each.address(), size, each.key())).toList();
  }

  private List<KeyRecord> swapAllKeys(String what) {
    return IntStream.range(0, queuePairs.size()).mapToObj(q -> swapKeys(q, what)).toList();
  }

  private KeyRecord swapKeys(int q, String what) {
    KeyRecord theirs = socket().swapKeys(received -> ownKeys(q, received), what);
    Gid own = queuePairs.get(q).endpoint(socket().localAddress()).gid();
    // perftest fails on such a pair of GIDs too, but does not say why.
    GidAdvice.mismatch(device.info(), own, theirs.endpoint().gid(), "-x")
        .ifPresent(
            advice -> {
              throw ToolException.failed(advice);
            });
    return theirs;
  }

  private KeyRecord ownKeys(int q, Optional<KeyRecord> received) {
    InetAddress local = socket().localAddress();
    RemoteMemory offer = offers.get(q);
    if (received.isEmpty()) {
      boolean longForm = gidNamed || device.info().linkLayer() != DeviceInfo.LinkLayer.INFINIBAND;
      return new KeyRecord(
          queuePairs.get(q).endpoint(local), offer.address(), offer.key(), longForm);
    }
    Endpoint client = received.get().endpoint();
    Endpoint own = queuePairs.get(q).endpoint(local, client);
    // perftest keeps as many reads in flight as it is offered. Our end is connected with the
    // smaller of the two depths, so it must offer no more.
    int readDepth = Math.min(own.readDepth(), client.readDepth());
    return new KeyRecord(
        own.withReadDepth(readDepth), offer.address(), offer.key(), received.get().longForm());
  }

  /**
   * Passes the barrier before the data; post the receives first. {@code atTheStart} runs at the
   * last moment before the client can send.
   */
  public void start(Runnable atTheStart) {

    String what = "word that it is ready";
    if (server()) {
      socket().awaitData(what);
      atTheStart.run();
    }
    swapKeys(0, what);
    if (!server()) {
      atTheStart.run();
    }
  }

  /**
   * Waits for this end's transfers, which fail when {@code messages} stops rising. An idle server
   * sees no progress, so it waits for its client's next word, with no time-out.
   */
  public void watch(LoopLimit limit, CompletableFuture<?> work, LongSupplier messages)
      throws InterruptedException {
    if (idle()) {
      console.stop().await(socket().peek());
      return;
    }
    CompletableFuture<?> peeked = socket().peek();
    var stalls = new StallDetector(flags.timeout(), console.stop());
    var afterPeerEnded = peeked.thenApply(_ -> new StallDetector(DRAIN_TIMEOUT, console.stop()));
    try {
      limit.watch(
          work,
          () -> {
            long soFar = messages.getAsLong();
            stalls.check(soFar, "the peer is stuck or out of reach; " + advice);
            if (afterPeerEnded.isDone()) {
              afterPeerEnded.join().check(soFar, "the peer has ended its part; " + advice);
            }
          });
    } catch (ExecutionException e) {
      var failure = ToolException.from(e);
      throw new ToolException(
          failure.kind(), failure.getMessage() + "; see the peer's output, and " + advice, e);
    }
  }

  /** Ends a run of sends, or a latency run. */
  public void finish() {
    // ib_write_lat exits without a last barrier.
    if (program.operation() != OperationKind.WRITE || !program.latency()) {
      swapKeys(0, "word that it has finished");
    }
    socket().awaitClose();
  }

  /** Ends a one-sided bandwidth run, and returns the client's figures, which the server prints. */
  public Summary finish(Summary own) {
    swapKeys(0, "word that it has finished");
    String what = "its figures";
    double bytesPerSecond = own.messagesPerSecond() * (double) own.size();
    double bandwidth = flags.gigabits() ? bytesPerSecond * 8 / 1e9 : bytesPerSecond / (1 << 20);
    long size = socket().swapLong(own.size(), what);
    long count = socket().swapLong(own.count(), what);
    socket().swapLong(0, what); // the peak, for which 0 means that none was measured
    // The unit of the bandwidth is not sent, so the client's is worked out from its message rate.
    socket().swapLong(Double.doubleToLongBits(bandwidth), what);
    double rate =
        1e6
            * Double.longBitsToDouble(
                socket().swapLong(Double.doubleToLongBits(own.messagesPerSecond() / 1e6), what));
    finish();
    if (!server()) {
      return own;
    }
    if (rate == 0) {
      throw ToolException.failed(
          "the client reported a rate of 0. perftest does that when it cannot calibrate its clock, as on a busy machine; run it again");
    }
    if (size < 1
        || size > OperationKind.MAX_BYTES
        || count < 1
        || count > Long.MAX_VALUE / size
        || !Double.isFinite(rate)
        || rate < 0) {
      throw socket().outOfStep(what);
    }
    return new Summary(size, count, rate);
  }

  private PerftestSocket socket() {
    return Objects.requireNonNull(socket, "not connected");
  }

  @Override
  public void close() throws IOException {
    queuePairs.forEach(QueuePair::close);
    if (socket != null) {
      socket.close();
    }
    if (listener != null) {
      listener.close();
    }
  }
}
