package io.rdmaasync.tools.bandwidth;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.tools.testing.Faults;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.Command;

/** One fault among 200 messages fails {@code --verify}, on both ends. */
class VerifyTest {
  private static final String FLAGS = " -d soft --verify --warmup 0 --count 50 --json ";
  private static final long VICTIM = 77;
  private static final Faults.Fault LOSS =
      (n, _, real) -> n == VICTIM ? CompletableFuture.completedFuture(null) : real.call();

  @ParameterizedTest
  @CsvSource({"4097, 4096", "4097, 2000", "4097, 0", "4097, 7", "8, 0", "8, 7", "3, 2", "1, 0"})
  void aFlippedBitInASend(int size, int offset) {
    assertFails(
        sendWith(
            size,
            (n, arguments, real) -> {
              if (n == VICTIM) {
                Faults.flip(arguments, offset);
              }
              return real.call();
            }),
        "verification failed");
  }

  @Test
  void aLostMessage() {
    assertFails(sendWith(64, LOSS), "never arrived");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7})
  void aLostShortMessage(int size) {
    assertFails(sendWith(size, LOSS), "verification failed");
  }

  @Test
  void aDoubledMessageThatMakesUpForALostOne() {
    assertFails(
        sendWith(
            64,
            (n, arguments, real) -> {
              if (n == VICTIM - 1) {
                real.call();
              }
              return LOSS.apply(n, arguments, real);
            }),
        "arrived twice");
  }

  @Test
  void aMessageCutShort() {
    assertFails(
        sendWith(
            64,
            (n, arguments, real) -> {
              if (n == VICTIM) {
                arguments[0] = ((MemorySlice) arguments[0]).slice(0, 63);
              }
              return real.call();
            }),
        "a message has 63 bytes");
  }

  @Test
  void aFlippedBitInAWrite() {
    assertFails(
        clientWith(
            new WriteBw(),
            "write",
            (n, arguments, real) -> {
              if (n == VICTIM) {
                Faults.flip(arguments, 5);
              }
              return real.call();
            }),
        "byte 5 of a message");
  }

  @Test
  void aFlippedBitInARead() {
    assertFails(
        clientWith(
            new ReadBw(),
            "read",
            (n, arguments, real) -> {
              var read = (CompletableFuture<?>) real.call();
              return n == VICTIM ? read.thenRun(() -> Faults.flip(arguments, 5)) : read;
            }),
        "byte 5 of a message");
  }

  @Test
  void aLostWriteOrRead() {
    assertFails(clientWith(new WriteBw(), "write", LOSS), "verification failed");
    assertFails(clientWith(new ReadBw(), "read", LOSS), "verification failed");
  }

  @Test
  void aDoubledAtomic() {
    assertFails(
        clientWith(
            new AtomicBw(),
            "fetchAndAdd",
            (n, _, real) -> {
              if (n == VICTIM) {
                real.call();
              }
              return real.call();
            }),
        "a fetch-and-add found");
  }

  private static Pair sendWith(int size, Faults.Fault fault) {
    var server = new SendBw();
    server.intercept(Faults.on("send", fault));
    return Pair.of(
        at -> Running.tool(server, FLAGS, "--size", size, at),
        at -> Running.inJvm("send_bw", FLAGS, at));
  }

  private static Pair clientWith(BandwidthCommand client, String method, Faults.Fault fault) {
    client.intercept(Faults.on(method, fault));
    String name = client.getClass().getAnnotation(Command.class).name();
    return Pair.of(
        at -> Running.inJvm(name, FLAGS, at), at -> Running.tool(client, FLAGS, "--size 8", at));
  }

  private static void assertFails(Pair pair, String finding) {
    for (var end : List.of(pair.server(), pair.client())) {
      assertThat(end.failed(1, finding).json().asMap())
          .containsEntry("status", "failed")
          .containsEntry("verified", false)
          .containsEntry("device", "soft")
          .containsKeys("schema", "path", "error");
    }
  }
}
