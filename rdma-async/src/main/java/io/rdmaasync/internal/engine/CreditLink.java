package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Access;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.queue.OperationException;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A small second queue pair beside an iWARP connection, over which the two ends count receives for
 * each other and say goodbye. Its messages wake a sleeping poller as any do, never wait behind the
 * user's data, and are in none of the user's queues or counters.
 *
 * <p>Each {@link Report} has the sender's whole state, so one is sent at a time and whatever
 * changes meanwhile goes with the next. Reports need receives too: each side keeps {@link #WINDOW}
 * posted, and the last of them is used only to say that half have been posted again.
 */
public final class CreditLink implements PeerLink, Managed {
  private static final int WINDOW = 8;

  /** The RNR retry count that means for ever. */
  private static final int WAIT_FOR_EVER = 7;

  /** About what InfiniBand and RoCE wait before they try a send again. */
  private static final Duration RETRY_PAUSE = Duration.ofMillis(1);

  private static final long NONE = Long.MAX_VALUE;

  /**
   * What one end tells the other. All counts run from the start.
   *
   * @param heard how many reports it has got
   * @param granted how many receives it has promised to the peer
   * @param wanted how many receives its own sends need
   * @param hasSpare whether it has more receives, which the peer's share keeps it from promising
   * @param needsAnswer whether the peer is to report at once
   * @param goodbye whether it will send no more, and all that it sent has arrived
   * @param refusesReads whether the users' read depth is 0, which the device's never is
   */
  private record Report(
      long heard,
      long granted,
      long wanted,
      boolean hasSpare,
      boolean needsAnswer,
      boolean goodbye,
      boolean refusesReads) {
    static final int BYTES = 3 * Long.BYTES + 4;

    static Report read(ByteBuffer bytes) {
      return new Report(
          bytes.getLong(),
          bytes.getLong(),
          bytes.getLong(),
          bytes.get() != 0,
          bytes.get() != 0,
          bytes.get() != 0,
          bytes.get() != 0);
    }

    void write(ByteBuffer bytes) {
      bytes.putLong(heard).putLong(granted).putLong(wanted);
      bytes.put((byte) (hasSpare ? 1 : 0));
      bytes.put((byte) (needsAnswer ? 1 : 0)).put((byte) (goodbye ? 1 : 0));
      bytes.put((byte) (refusesReads ? 1 : 0));
    }
  }

  /** What follows a request of this link that has succeeded. One that fails ends the link. */
  private final class Step implements RawMessages.Listener {
    private final Consumer<@Nullable Object> action;

    Step(Consumer<@Nullable Object> action) {
      this.action = action;
    }

    @Override
    public void onOutcome(@Nullable Object outcome, Finisher finisher) {
      if (!(outcome instanceof RdmaException)) {
        action.accept(outcome);
      }
    }

    @Override
    public void onError(RdmaException cause) {
      user.fail(cause);
    }
  }

  private final Connection connection;
  private final QueuePairCore user;
  private final SendGate gate;
  private final ReceiveCredits.Account account;
  private final QueuePairCore core;
  private final RawMessages messages;
  private final MemorySlice outgoing;
  private final MemorySlice proof;
  private final Step onSent = new Step(_ -> onSent());
  private final CompletableFuture<Boolean> heardFrom = new CompletableFuture<>();

  /** Guards the fields below. */
  private final SpinLock lock = new SpinLock();

  /** The last report in each direction. */
  private Report ours = new Report(0, 0, 0, false, false, false, false);

  private Report theirs = ours;
  private long sent;
  private long heard;
  private boolean started;
  private boolean ended;
  private boolean sending;
  private boolean answerDue;
  private boolean questionDue;

  /** The number of the last report that needs an answer, until that has come. */
  private long question = NONE;

  /** How many receives must be promised by the time of that answer, or 0. */
  private long lastChance;

  private boolean retrying;
  private boolean goodbye;
  private @Nullable Runnable onGoodbyeHeard;

  /** Creates the queue pair, with its receives posted. It ends with the connection. */
  public CreditLink(Connection connection, ProtectionDomain domain) {
    this.connection = connection;
    user = connection.core;
    gate = requireNonNull(user.gate);
    account = requireNonNull(user.account);
    DomainHandle parent = Handle.unwrap(domain, DomainHandle.class);
    core = QueuePairCore.create(parent.domain, parent.queues, options(user), OptionalInt.empty());
    LibraryThreads.whenDone(user.ended(), (_, _) -> core.beginClose());
    LibraryThreads.whenDone(
        core.ended(),
        (cause, _) -> {
          heardFrom.completeExceptionally(NamedException.withoutName(cause));
          connection.peerLost(OperationException.forOthers(NamedException.withoutName(cause)));
        });
    core.sends.poller.stopCounting(core.sends);
    core.receives.poller.stopCounting(core.receives);
    requireNonNull(core.gate).open();
    messages = new RawMessages(core);
    proof = allocate(domain, 1, Access.REMOTE_READ, Access.REMOTE_WRITE);
    MemorySlice buffers = allocate(domain, (WINDOW + 1) * Report.BYTES);
    holdUntilEnd(buffers);
    outgoing = buffers.slice(0, Report.BYTES);
    for (int i = 1; i <= WINDOW; i++) {
      receive(buffers.slice((long) i * Report.BYTES, Report.BYTES));
    }
  }

  /** The depths leave room for requests that have completed, and whose slots are not yet free. */
  private static QueuePairOptions options(QueuePairCore user) {
    return QueuePairOptions.defaults()
        .withSendDepth(2)
        .withReceiveDepth(2 * WINDOW)
        .withReadDepth(1)
        .withTrafficClass(user.options.trafficClass());
  }

  private MemorySlice allocate(ProtectionDomain domain, int bytes, Access... access) {
    MemoryRegion region = domain.allocate(bytes, access);
    LibraryThreads.whenDone(user.ended(), (_, _) -> LibraryThreads.slow().execute(region::close));
    return region;
  }

  /** Reports are read and written while no request holds their memory. */
  private void holdUntilEnd(MemorySlice buffers) {
    if (!messages.hold(buffers)) {
      throw new RdmaException(Kind.CLOSED, "the connection was closed");
    }
    LibraryThreads.whenDone(
        core.ended(),
        (_, _) -> {
          try (var _ = lock.hold()) {
            ended = true;
          }
          messages.release(buffers);
        });
  }

  @Override
  public <T extends @Nullable Object> CompletableFuture<T> manage(
      Function<ProviderQueuePair, T> step) {
    return Connection.manage(core, step);
  }

  /** Returns the byte that the peer reads to learn that all it has sent is here. */
  public RemoteMemory proof() {
    return proof.remote();
  }

  /** Finishes with the peer's first report, before which an acceptor must not send. */
  public CompletableFuture<?> heardFrom() {
    return heardFrom;
  }

  /** Lets the user send, and sends the first report. */
  public void establish(RemoteMemory peersProof, boolean initiator) {
    gate.onWaiting(this::report);
    account.onGrant(this::report);
    connection.establish(this, user.sendRules.check(proof, true), peersProof, initiator);
    try (var _ = lock.hold()) {
      started = true;
    }
    reportNow();
  }

  /** Sends a report even if there is no news. */
  public void reportNow() {
    try (var _ = lock.hold()) {
      answerDue = true;
    }
    report();
  }

  @Override
  public boolean sayGoodbye(Runnable sent) {
    try (var _ = lock.hold()) {
      goodbye = true;
      onGoodbyeHeard = sent;
      questionDue = true;
    }
    report();
    return true;
  }

  @Override
  public void close(RdmaException cause) {
    core.beginClose();
  }

  /** Sends a report if one is due. Another connection's thread may call it, so it never throws. */
  private void report() {
    try {
      if (prepareReport()) {
        messages.send(outgoing, onSent);
      }
    } catch (RuntimeException | Error e) {
      user.fail(Shortage.explain(e));
    }
  }

  private boolean prepareReport() {
    try (var _ = lock.hold()) {
      watchRetries();
      long room = WINDOW - (sent - theirs.heard);
      boolean windowDue = heard - ours.heard >= WINDOW / 2;
      if (!started || ended || sending || !(windowDue ? room > 0 : room > 1 && hasNews())) {
        return false;
      }
      // In this order, a receive that is promised just now shows in one of the two.
      boolean hasSpare = account.hasSpare();
      ours =
          new Report(
              heard,
              account.granted(),
              gate.wanted(),
              hasSpare,
              questionDue,
              goodbye,
              connection.cannotRead());
      ours.write(outgoing.segment().asByteBuffer());
      sent++;
      question = questionDue ? sent : question;
      questionDue = false;
      answerDue = false;
      sending = true;
      return true;
    }
  }

  /**
   * New credits are held back until they at least double what the peer has left, or it asks. A deep
   * queue thus costs two reports for each time round.
   */
  private boolean hasNews() {
    long untold = account.granted() - ours.granted;
    boolean worthTelling =
        theirs.wanted > ours.granted || untold >= ours.granted - user.receives.freed();
    boolean mustAsk = gate.wanted() > theirs.granted && ours.wanted <= theirs.granted;
    return answerDue || questionDue || mustAsk || (untold > 0 && worthTelling);
  }

  /**
   * With a finite RNR retry count, a send that has waited that long asks once more, and fails if
   * the answer has no credit. A credit that is merely on its way therefore fails nothing. If the
   * peer has receives to spare, the send only waits for its share, and asks again.
   */
  private void watchRetries() {
    int retries = user.options.rnrRetryCount();
    long needed = theirs.granted + 1;
    if (retries != WAIT_FOR_EVER && !retrying && gate.wanted() >= needed) {
      retrying = true;
      var _ = LibraryThreads.schedule(() -> askLastTime(needed), RETRY_PAUSE.multipliedBy(retries));
    }
  }

  private void askLastTime(long needed) {
    try (var _ = lock.hold()) {
      lastChance = needed;
      questionDue = true;
    }
    report();
  }

  private void onSent() {
    try (var _ = lock.hold()) {
      sending = false;
    }
    report();
  }

  private void receive(MemorySlice buffer) {
    messages.recv(
        buffer,
        new Step(
            message -> {
              Report report = Report.read(buffer.segment().asByteBuffer());
              receive(buffer);
              onReport(report, ((Received) requireNonNull(message)).length());
            }));
  }

  private void onReport(Report report, long length) {
    Report previous;
    boolean isPossible;
    try (var _ = lock.hold()) {
      previous = theirs;
      isPossible = report.heard >= previous.heard && report.heard <= sent;
    }
    if (length != Report.BYTES || !isPossible || report.granted < previous.granted) {
      user.fail(new RdmaException(Kind.PROTOCOL, "the peer's count of receives makes no sense"));
      return;
    }
    // The peer learns that this report was heard only after all of it has been acted on.
    if (report.refusesReads && !previous.refusesReads) {
      connection.refuseReads();
    }
    account.want(report.wanted);
    try {
      gate.allow(report.granted);
    } catch (RdmaException refused) {
      user.postRefused(refused);
    }
    if (report.goodbye && !previous.goodbye) {
      connection.peerSaidGoodbye();
    }
    note(report);
    heardFrom.complete(true);
    report();
  }

  private void note(Report report) {
    boolean noReceive = false;
    Runnable goodbyeHeard = null;
    try (var _ = lock.hold()) {
      theirs = report;
      heard++;
      answerDue |= report.needsAnswer;
      if (report.heard >= question && !questionDue) {
        question = NONE;
        noReceive = report.granted < lastChance && !report.hasSpare;
        retrying &= noReceive || lastChance == 0;
        lastChance = 0;
        goodbyeHeard = onGoodbyeHeard;
        onGoodbyeHeard = null;
      }
    }
    if (noReceive) {
      gate.stop();
      user.sends.failRequest(gate.firstHeld(), Status.RNR_RETRIES_EXCEEDED);
    }
    if (goodbyeHeard != null) {
      goodbyeHeard.run();
    }
  }
}
