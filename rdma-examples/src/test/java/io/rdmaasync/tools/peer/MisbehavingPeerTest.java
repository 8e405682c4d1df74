package io.rdmaasync.tools.peer;

import static io.rdmaasync.tools.testing.Running.HOST;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A scripted client sends a server what no real one would. */
class MisbehavingPeerTest {
  private static final String HELLO = hello(Launcher.version());

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "--workers, 2000000000, --workers must be from 1",
    "--size, 9TiB, --size must be from 1",
    "--size, @args, not a size",
    "--warmup, 99999999h, more than a year",
    "--csv, planted.csv, no setting that the ends share",
    "--device, other, no setting that the ends share"
  })
  void itsSettingsMeetTheSameLimitsAsOurs(String flag, String value, String refusal) {
    var settings = new Fields().put("type", "settings").put("flags", Map.of(flag, value));
    serve(HELLO, settings.toString()).failed(2, refusal);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "[1]", "{\"type\":7}", "{\"type\":\"abort\"}"})
  void aMessageThatMakesNoSenseEndsTheRun(String message) {
    serve(HELLO, message).failed(1, "the client at", "bad message");
  }

  @Test
  void anotherVersionIsToldToUpgrade() {
    serve(hello("9.9.9")).failed(2, "version 9.9.9", Launcher.version(), "upgrade both ends");
  }

  @Test
  void aMessageOutOfTurnEndsTheRun() {
    serve(HELLO, "{\"type\":\"tally\"}").failed(1, "'tally' where 'settings' was due");
  }

  @Test
  void itsInterruptionIsNoFailure() {
    Outcome outcome = serve("{\"type\":\"abort\",\"status\":\"interrupted\",\"error\":\"x\"}");
    assertThat(outcome.failed(1, "was interrupted").json().text("status")).isEqualTo("interrupted");
  }

  @Test
  void itsWordsStayShortPlainText() throws IOException {
    String words = "<script>\033[2J\nforged line" + "x".repeat(100_000);
    var abort = new Fields().put("type", "abort").put("status", "ok").put("error", words);
    Outcome outcome = serve(abort.toString()).failed(1, "<script>?[2J forged line");

    assertThat(outcome.err()).hasSizeLessThan(1500).doesNotContain("\033");
    assertThat(outcome.json().text("status")).isEqualTo("failed");
    assertThat(Files.readString(folder.resolve("page.html")))
        .contains("&lt;script&gt;")
        .doesNotContain("<script>");
  }

  @Test
  void anotherProgramIsTurnedAwayAndTheServerGoesOn() {
    try (var server = Running.inJvm("send_bw -d soft --warmup 0 --count 1 --bind", HOST, 0);
        var device = Device.software()) {
      assertThatThrownBy(() -> Connector.to(device, HOST, server.port()).connect().join())
          .hasMessageContaining("this is a measuring tool");
      Running.inJvm("send_bw -d soft", HOST, server.port()).finish().succeeded();
      server.finish().succeeded();
    }
  }

  private static String hello(String version) {
    return new Fields()
        .put("type", "hello")
        .put("command", "send_bw")
        .put("host", "scripted")
        .put("version", version)
        .toString();
  }

  private Outcome serve(String... messages) {
    var channel = ChannelOptions.defaults().withMaxMessageBytes(Peer.MAX_MESSAGE_BYTES);
    var options =
        ClientConnector.options(
            QueuePairOptions.defaults().withMessageChannel(channel), ConnectionTag.CONTROL);
    Path page = folder.resolve("page.html");
    try (var server = Running.inJvm("send_bw -d soft --json --report", page, "--bind", HOST, 0);
        var device = Device.software()) {
      var control = Connector.to(device, HOST, server.port(), options).connect().join().channel();
      for (String message : messages) {
        control.send(message.getBytes(UTF_8));
      }
      control.shutdown(Duration.ofSeconds(30));
      return server.finish();
    }
  }
}
