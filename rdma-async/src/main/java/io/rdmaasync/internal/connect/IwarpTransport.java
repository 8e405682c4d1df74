package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.connect.IwarpHello.Role;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.engine.CreditLink;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.ManagedLink;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * The default protocol on iWARP, where both ends are this library.
 *
 * <ol>
 *   <li>The ends connect through rdma_cm, and exchange an {@link IwarpHello} as its private data.
 *   <li>If both are raw queue pairs, the connector makes a second connection to the same port, for
 *       the {@link CreditLink}. It names the token of the acceptor's hello.
 *   <li>The connector sends its first report there, and the acceptor answers with its own.
 * </ol>
 *
 * <p>An iWARP acceptor must not send before the connector has read its reply. The first report
 * shows that it has, and between two channels or streams the connector's greeting does.
 */
final class IwarpTransport implements Transport {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Duration FIRST_NUDGE = Duration.ofSeconds(1);
  private static final Duration LAST_NUDGE = Duration.ofSeconds(16);

  /** The attempts of this acceptor that wait for their second connection, by token. */
  private final Map<Long, CompletableFuture<ManagedLink>> awaited = new ConcurrentSkipListMap<>();

  @Override
  public void check(ConnectionOptions options) {
    Protocols.refuseNativeOptions(Protocol.AUTO, options);
    CmTransport.checkData(
        Protocol.AUTO, options, ConnectionManager.MAX_DATA_BYTES - IwarpHello.HEADER_BYTES);
  }

  @Override
  public Listener listen(InetSocketAddress address, AcceptorCore acceptor) {
    return CmTransport.listen(
        address,
        acceptor.parameters(),
        link -> {
          if (!joinsItsConnection(link)) {
            CmTransport.begin(link, acceptor, attempt -> accept(link, attempt, acceptor));
          }
        });
  }

  /** Returns whether the request was for a credit link, and so has been dealt with. */
  private boolean joinsItsConnection(ManagedLink link) {
    IwarpHello hello;
    try {
      hello = IwarpHello.decode(link.peerData(), "connector");
    } catch (RdmaException e) {
      return false; // an attempt refuses it, and logs why
    }
    if (hello.role() != Role.CREDIT_LINK) {
      return false;
    }
    CompletableFuture<ManagedLink> waiting = awaited.remove(hello.token());
    if (waiting == null || !waiting.complete(link)) {
      link.close("no connection waits for this credit link");
    }
    return true;
  }

  private void accept(ManagedLink link, Attempt attempt, AcceptorCore acceptor) {
    IwarpHello request = IwarpHello.decode(link.peerData(), "connector");
    ConnectionParameters parameters =
        acceptor.admit(attempt, link.peer(), List.of(), request.data());
    check(parameters.options());
    Connection connection = create(parameters, attempt);
    IwarpHello reply = hello(parameters, RANDOM.nextLong());
    Runnable answer =
        () -> CmTransport.answer(connection, link, reply.encode(), request.data(), attempt);
    Supplier<Established> handOver =
        () -> new Established.Rdma(connection.handOver(), link.local(), link.peer());
    // The waits for the peer come before deliver, so that a silent one holds no place in the queue.
    if (request.role() == Role.RAW && reply.role() == Role.RAW) {
      var credits = new CreditLink(connection, parameters.domain());
      CompletableFuture<ManagedLink> second = expect(reply.token(), attempt);
      acceptor.awaitPeer(
          attempt,
          () -> {
            answer.run();
            attempt.step("waiting for the connector's credit link");
            acceptCreditLink(credits, attempt.await(second), attempt);
          });
      ManagedLink creditLink = second.resultNow();
      acceptor.deliver(
          attempt,
          () -> {
            credits.establish(IwarpHello.decode(creditLink.peerData(), "connector").proof(), false);
            tie(connection, link, creditLink);
            return handOver.get();
          });
    } else {
      acceptor.awaitPeer(
          attempt,
          () -> {
            answer.run();
            CmTransport.establish(connection, link, false);
            if (request.role() == reply.role()) {
              attempt.step("waiting for the connector's greeting");
              connection.firstMessageOrEnd().join();
            } else {
              CmTransport.giveHeadStart(link);
            }
          });
      acceptor.deliver(attempt, handOver);
    }
  }

  private static Connection create(ConnectionParameters parameters, Attempt attempt) {
    var options = parameters.options().queuePair();
    if (Role.of(options) != Role.RAW) {
      return parameters.create(attempt);
    }
    attempt.step("creating the queue pair");
    return parameters.prepare(Connection.createForCredits(parameters.domain(), options), attempt);
  }

  private static IwarpHello hello(ConnectionParameters parameters, long token) {
    ConnectionOptions options = parameters.options();
    return new IwarpHello(Role.of(options.queuePair()), token, options.userData());
  }

  private CompletableFuture<ManagedLink> expect(long token, Attempt attempt) {
    var second = new CompletableFuture<ManagedLink>();
    awaited.put(token, second);
    attempt.onFailure(
        cause -> {
          awaited.remove(token);
          if (!second.cancel(false) && second.state() == Future.State.SUCCESS) {
            second.resultNow().close(ErrorText.of(cause));
          }
        });
    return second;
  }

  private static void acceptCreditLink(CreditLink credits, ManagedLink second, Attempt attempt) {
    byte[] reply = new IwarpHello(Role.CREDIT_LINK, 0, credits.proof().toBytes()).encode();
    attempt.interruptOn(second.ended());
    attempt.await(credits.manage(qp -> second.accept(qp, reply)));
    CmTransport.awaitAnswer(second, attempt);
    attempt.await(credits.heardFrom());
  }

  @Override
  public Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters parameters, Attempt attempt) {
    ManagedLink link = CmTransport.route(address, parameters, attempt);
    Connection connection = create(parameters, attempt);
    IwarpHello request = hello(parameters, 0);
    ManagedLink.Ends ends = CmTransport.ask(connection, link, request.encode(), attempt);
    IwarpHello reply = IwarpHello.decode(link.peerData(), "acceptor");
    connection.connectedBy(link, ends, reply.data());
    CmTransport.sendFirst(connection, attempt);
    if (request.role() == Role.RAW && reply.role() == Role.RAW) {
      var credits = new CreditLink(connection, parameters.domain());
      ManagedLink second = CmTransport.route(link.peer(), parameters, attempt);
      byte[] hello =
          new IwarpHello(Role.CREDIT_LINK, reply.token(), credits.proof().toBytes()).encode();
      CmTransport.ask(credits, second, hello, attempt);
      credits.establish(IwarpHello.decode(second.peerData(), "acceptor").proof(), true);
      tie(connection, link, second);
      attempt.step("waiting for the acceptor's count of receives");
      nudgeUntil(credits.heardFrom()::isDone, credits::reportNow, FIRST_NUDGE);
      attempt.await(credits.heardFrom());
    } else {
      if (reply.role() != Role.RAW) {
        connection.notePeerHasLayer();
      }
      CmTransport.establish(connection, link, true);
      if (request.role() == reply.role()) {
        // A probe that fails ends the connection, which reports the cause itself.
        Runnable probe =
            () -> {
              var _ = connection.probe();
            };
        nudgeUntil(connection::hasReceivedOrEnded, probe, FIRST_NUDGE);
      }
    }
    return new Established.Rdma(connection.handOver(), link.local(), link.peer());
  }

  /**
   * Sends a little more at growing pauses. Soft-iWARP watches an accepted socket only after it has
   * sent the reply, and leaves what arrived in between unread until something else arrives.
   */
  private static void nudgeUntil(BooleanSupplier answered, Runnable nudge, Duration pause) {
    Runnable check =
        () -> {
          if (!answered.getAsBoolean()) {
            nudge.run();
            if (pause.compareTo(LAST_NUDGE) < 0) {
              nudgeUntil(answered, nudge, pause.multipliedBy(2));
            }
          }
        };
    var _ = LibraryThreads.schedule(check, pause);
  }

  /** Makes the connection and its two rdma_cm links end together. */
  private static void tie(Connection connection, ManagedLink first, ManagedLink second) {
    for (ManagedLink link : List.of(first, second)) {
      LibraryThreads.whenDone(link.ended(), (cause, _) -> connection.peerLost(cause));
      LibraryThreads.whenDone(connection.closed(), (cause, _) -> link.close(ErrorText.of(cause)));
    }
  }
}
