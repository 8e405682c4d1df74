package io.rdmaasync.tools.peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.StopSignal;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.ToolException.Kind;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * The other end of a run, as seen through the control connection. That is a message channel of JSON
 * objects, each with a {@code type}. Both ends run the same steps, so each knows which type comes
 * next.
 *
 * <p>When the peer fails or is lost, every wait here throws, and all queue pairs to the peer are
 * closed, so that no thread stays blocked on them.
 */
public final class Peer {
  /** The largest control message. */
  static final int MAX_MESSAGE_BYTES = 4 << 20;

  private static final int MAX_UNREAD_MESSAGES = 16;
  private static final int MAX_REASON_LENGTH = 1000;
  private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(5);

  /** Connects the queue pairs of a run: a server accepts them, and a client requests them. */
  interface QueuePairOpener {
    List<QueuePair> open(Peer peer, List<QueuePairOptions> options);

    /** Returns the server's address, as this end bound it or reached it. */
    InetSocketAddress address();

    Protocol protocol();
  }

  final QueuePairOpener opener;

  private final MessageChannel channel;
  private final String name;
  private final FutureQueue<Fields> unread = new FutureQueue<>(MAX_UNREAD_MESSAGES);
  private final CompletableFuture<ToolException> failure = new CompletableFuture<>();
  private final Set<QueuePair> queuePairs = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Void> stopRequest = new CompletableFuture<>();

  Peer(QueuePair control, QueuePairOpener opener, String name) {
    this.channel = control.channel();
    this.opener = opener;
    this.name = name;
    Thread.startVirtualThread(this::read);
  }

  /** Returns what to call the peer in a sentence: {@code the client at 10.0.0.2:41234}. */
  public String name() {
    return name;
  }

  /** Describes the control connection, which takes the same path as the others. */
  public ConnectionInfo connection() {
    return channel.queuePair().connection();
  }

  /**
   * Connects a queue pair for each of the options; the peer must ask for as many. They are closed
   * when the session ends, if not before.
   */
  public List<QueuePair> openQueuePairs(List<QueuePairOptions> options) {
    return opener.open(this, options);
  }

  /** Sends a message without waiting. If it cannot be delivered, the next wait fails. */
  public void send(String type, Fields message) {
    var _ = channel.send(new Fields().putAll(message).put("type", type).toString().getBytes(UTF_8));
  }

  /** Waits for the next message, which must be of this type. */
  public Fields receive(String type) {
    return expect(type, unread.take());
  }

  /** Sends a message, and waits for the peer's of the same type. */
  public Fields exchange(String type, Fields message) {
    send(type, message);
    return receive(type);
  }

  /** Gives the peer a range of memory, and returns the one that it gives in turn. */
  public RemoteMemory exchange(RemoteMemory mine) {
    var hex = HexFormat.of();
    Fields reply = exchange("memory", new Fields().put("range", hex.formatHex(mine.toBytes())));
    return RemoteMemory.fromBytes(hex.parseHex(reply.text("range")));
  }

  /** Waits until the peer has reached the barrier of this name too. */
  public void barrier(String name) {
    exchange(name, new Fields());
  }

  /** Joins the future, or throws the peer's failure if that comes first. */
  public <T> T await(CompletableFuture<T> future) {
    var either = new CompletableFuture<Object>();
    var _ = future.whenComplete((_, _) -> either.complete(this));
    CompletableFuture.anyOf(either, failure).join();
    if (!future.isDone()) {
      throw failure.join();
    }
    return future.join();
  }

  /** Throws if the peer has failed or is lost. A loop that never waits calls this to notice. */
  public void check() {
    if (failure.isDone()) {
      throw failure.join();
    }
  }

  Fields receive(String type, Duration timeout) {
    var next =
        unread.take().copy().completeOnTimeout(null, timeout.toNanos(), TimeUnit.NANOSECONDS);
    if (await(next) == null) {
      throw ToolException.failed(name + " said nothing for " + timeout.toSeconds() + " s");
    }
    return expect(type, next);
  }

  Fields receive(String type, StopSignal stop) {
    var next = unread.take();
    stop.await(next);
    return expect(type, next);
  }

  private Fields expect(String type, CompletableFuture<Fields> next) {
    Fields message = next.join();
    if (!message.text("type").equals(type)) {
      throw ToolException.failed(
          "%s sent '%s' where '%s' was due; run the same version on both ends"
              .formatted(name, TextFormat.clip(message.text("type"), 40), type));
    }
    return message;
  }

  boolean hasFailed() {
    return failure.isDone();
  }

  /** Returns a future that finishes when the peer asks to stop. */
  CompletableFuture<Void> stopRequest() {
    return stopRequest;
  }

  void askToStop() {
    send("stop", new Fields());
  }

  /**
   * Returns the peer's failure, waiting up to the time-out. The peer's explanation can arrive just
   * after the queue pair that it closed has failed here.
   */
  Optional<ToolException> failure(Duration timeout) {
    return Optional.ofNullable(
        failure.copy().completeOnTimeout(null, timeout.toNanos(), TimeUnit.NANOSECONDS).join());
  }

  /** Arranges for the queue pair to be closed when the peer fails or the session ends. */
  QueuePair own(QueuePair queuePair) {
    queuePairs.add(queuePair);
    var _ = queuePair.closed().thenRun(() -> queuePairs.remove(queuePair));
    if (failure.isDone()) {
      queuePair.close();
    }
    return queuePair;
  }

  /** Tells the peer why this end gives up. */
  void abort(ToolException reason) {
    send(
        "abort",
        new Fields()
            .put("status", reason.kind().status())
            .put("error", TextFormat.clip(reason.getMessage(), MAX_REASON_LENGTH)));
  }

  /** Delivers what was sent, if that can be done soon, and closes all connections to the peer. */
  void close() {
    channel.shutdown(SHUTDOWN_TIMEOUT).exceptionally(_ -> null).join();
    channel.abort();
    fail(ToolException.failed("the run with " + name + " is over"));
  }

  /** Fails all waits and closes the queue pairs, unless an earlier failure already has. */
  void fail(ToolException reason) {
    if (failure.complete(reason)) {
      unread.fail(reason);
      queuePairs.forEach(QueuePair::close);
    }
  }

  private void read() {
    try {
      for (var next = channel.recv().join(); next.isPresent(); next = channel.recv().join()) {
        accept(Fields.of(Json.readObject(new String(next.get(), UTF_8))));
      }
      fail(ToolException.failed(name + " left before the end of the run"));
    } catch (CompletionException e) {
      String why = ToolException.from(e).getMessage();
      fail(new ToolException(Kind.FAILED, "lost " + name + ": " + why, e));
    } catch (IllegalArgumentException e) {
      fail(new ToolException(Kind.FAILED, name + " sent a bad message: " + e.getMessage(), e));
    }
  }

  private void accept(Fields message) {
    switch (message.text("type")) {
      case "stop" -> stopRequest.complete(null);
      case "abort" -> {
        String status = message.text("status");
        String reason = TextFormat.clip(message.text("error"), MAX_REASON_LENGTH);
        if (status.equals(Kind.BAD_USAGE.status())) {
          fail(ToolException.usage(name + " refused: " + reason));
        } else if (status.equals(Kind.INTERRUPTED.status())) {
          fail(new ToolException(Kind.INTERRUPTED, name + " was interrupted", null));
        } else {
          fail(ToolException.failed(name + " failed: " + reason));
        }
      }
      default -> {
        if (!unread.offer(message)) {
          throw new IllegalArgumentException("over " + MAX_UNREAD_MESSAGES + " out of turn");
        }
      }
    }
  }
}
