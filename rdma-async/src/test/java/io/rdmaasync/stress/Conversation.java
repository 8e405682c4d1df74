package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.stress.Impatient.get;
import static io.rdmaasync.stress.Spells.inBackground;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.BufferPool;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * One end of a soak's connection, which talks and listens until the connection ends.
 *
 * <p>Every message has a serial number, which must only grow. Some are cancelled as soon as they
 * are sent; the others are firm, and each message says how many firm ones came before it. Every
 * wait is {@link Impatient}.
 */
final class Conversation {
  static final int MOST_BYTES = 64 << 10;

  private static final int HEADER_BYTES = 17 + RemoteMemory.BYTES;
  private static final int RECEIVES = 3;
  private static final int BOARD_BYTES = 4096;

  /** One end's counts of firm messages. Until it has ended they are only lower bounds. */
  record Account(String id, long sent, long delivered, long received, String end) {
    static final String OPEN = "OPEN";

    static Account parse(String line) {
      String[] words = line.split(" ", -1);
      return new Account(
          words[0],
          Long.parseLong(words[1]),
          Long.parseLong(words[2]),
          Long.parseLong(words[3]),
          words[4]);
    }

    String line() {
      return id + " " + sent + " " + delivered + " " + received + " " + end;
    }
  }

  private final int start = Spells.now();
  private final String id;
  private final QueuePair queuePair;
  private final BufferPool pool;
  private final SplittableRandom random;
  private final Consumer<Account> accountant;
  private volatile RemoteMemory peersBoard;

  // The talker's own.
  private long serial;
  private long sent;
  private long delivered;
  private long drawn;

  // The listener's own.
  private long lastSerial = -1;
  private long received;

  Conversation(String id, QueuePair queuePair, BufferPool pool, Consumer<Account> accountant) {
    this.id = id;
    this.queuePair = queuePair;
    this.pool = pool;
    this.random = new SplittableRandom(id.hashCode());
    this.accountant = accountant;
  }

  static boolean usesChannel(String id) {
    return id.endsWith("c");
  }

  void run() {
    MemoryRegion board = queuePair.domain().allocate(8 + BOARD_BYTES, Access.values());
    try (board;
        queuePair) {
      var listening = inBackground(() -> untilItEnds(usesChannel(id) ? this::read : this::receive));
      var _ = listening.exceptionally(_ -> abort());
      untilItEnds(() -> talk(board.remote()));
      await(listening);
      String end = get(queuePair.closed()).kind().name();
      accountant.accept(new Account(id, sent, delivered, received, end));
    }
    get(board.closed());
    assertThat(board.segment().scope().isAlive()).isFalse();
  }

  private Void abort() {
    queuePair.close();
    return null;
  }

  private void talk(RemoteMemory board) {
    while (true) {
      var firm = new ArrayList<Future<Void>>();
      for (int i = random.nextInt(1, 9); i > 0; i--) {
        boolean isFirm = random.nextInt(5) > 0;
        CompletableFuture<Void> sending = send(message(isFirm, board));
        if (isFirm) {
          firm.add(sending);
        } else {
          sending.cancel(false);
        }
      }
      for (Future<Void> sending : firm) {
        get(sending);
        delivered++;
      }
      if (peersBoard != null) {
        useBoard(peersBoard);
      }
      accountant.accept(new Account(id, sent, delivered, 0, Account.OPEN));
      LockSupport.parkNanos(random.nextLong(60_000_000));
    }
  }

  private byte[] message(boolean firm, RemoteMemory board) {
    int length = random.nextInt(HEADER_BYTES, random.nextInt(10) == 0 ? MOST_BYTES : 200);
    byte[] message = Bytes.pattern(serial, length);
    ByteBuffer.wrap(message)
        .putLong(serial++)
        .putLong(sent)
        .put((byte) (firm ? 1 : 0))
        .put(board.toBytes());
    sent += firm ? 1 : 0;
    return message;
  }

  /** The lease is closed at once, and must not be lent again before the send is over. */
  private CompletableFuture<Void> send(byte[] message) {
    if (usesChannel(id)) {
      return queuePair.channel().send(message);
    }
    try (var lease = lease(message.length)) {
      return queuePair.send(Bytes.fill(lease, message));
    }
  }

  private BufferPool.Lease lease(int bytes) {
    return Impatient.take(timeout -> pool.acquire(bytes, timeout));
  }

  private void useBoard(RemoteMemory board) {
    assertThat(get(queuePair.fetchAndAdd(board, 1))).as("the counter").isEqualTo(drawn++);
    byte[] text = Bytes.pattern(drawn, BOARD_BYTES);
    RemoteMemory page = board.slice(8, BOARD_BYTES);
    try (var source = lease(BOARD_BYTES);
        var target = lease(BOARD_BYTES)) {
      get(queuePair.batch().write(Bytes.fill(source, text), page).read(target, page).submit());
      Bytes.assertHolds(target, text);
    }
  }

  private void receive() {
    var posted = new ArrayDeque<Future<Received>>();
    try (var buffers = queuePair.domain().allocate((long) RECEIVES * MOST_BYTES)) {
      for (long i = 0; ; i++) {
        var buffer = buffers.slice(i % RECEIVES * MOST_BYTES, MOST_BYTES);
        if (i >= RECEIVES) {
          hear(buffer.segment().asSlice(0, get(posted.remove()).length()).toArray(JAVA_BYTE));
        }
        posted.add(queuePair.recv(buffer));
      }
    }
  }

  private void read() {
    var channel = queuePair.channel();
    while (true) {
      Optional<byte[]> message =
          Impatient.take(
              timeout ->
                  // No way of giving a wait up may lose a message.
                  switch ((int) (timeout.toNanos() / 1000 % 4)) {
                    case 0 -> channel.recv(timeout);
                    case 1 -> channel.recv().get(timeout.toNanos(), NANOSECONDS);
                    case 2 ->
                        channel
                            .recv()
                            .completeOnTimeout(null, timeout.toNanos(), NANOSECONDS)
                            .join();
                    default ->
                        channel
                            .recv()
                            .copy()
                            .completeOnTimeout(null, timeout.toNanos(), NANOSECONDS)
                            .join();
                  });
      if (message != null) {
        if (message.isEmpty()) {
          var _ = channel.shutdown(SoakClient.LIVENESS);
          return;
        }
        hear(message.get());
      }
    }
  }

  private void hear(byte[] message) {
    var header = ByteBuffer.wrap(message);
    long number = header.getLong();
    assertThat(number).as("the serial number on %s", id).isGreaterThan(lastSerial);
    assertThat(header.getLong()).as("the firm messages so far on %s", id).isEqualTo(received);
    lastSerial = number;
    received += header.get();
    peersBoard =
        RemoteMemory.fromBytes(Arrays.copyOfRange(message, header.position(), HEADER_BYTES));
    byte[] expected = Bytes.pattern(number, message.length);
    System.arraycopy(message, 0, expected, 0, HEADER_BYTES);
    Bytes.assertSame(message, expected);
  }

  private void untilItEnds(Runnable work) {
    try {
      work.run();
    } catch (RdmaException e) {
      if (!Spells.caused(e, start)) {
        assertThat(e.kind())
            .as(e.toString())
            .isIn(Kind.CLOSED, Kind.PEER_CLOSED, Kind.PEER_LOST, Kind.TIMEOUT);
      }
    }
  }
}
