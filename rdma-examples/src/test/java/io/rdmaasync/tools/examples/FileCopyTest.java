package io.rdmaasync.tools.examples;

import static io.rdmaasync.tools.testing.Running.HOST;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.testing.Running;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FileCopyTest extends FileCopyCases {
  FileCopyTest() {
    super(Device.SOFTWARE);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 1 << 20, (1 << 20) + 1})
  void bothEndsInOneProcess(int bytes) throws Exception {
    Path source = source(bytes);
    fileCopy("--max-size " + bytes + " --from", source, "--to", target()).finish().succeeded();
    assertThat(Files.mismatch(source, target())).isEqualTo(-1);
    assertThat(files()).containsExactly("source", "the copy");
  }

  @Test
  void badFilesAreRefusedBeforeAnythingIsTouched() throws Exception {
    Path source = source(5);
    fileCopy("--from", source).finish().failed(2, "--to FILE for the server");
    fileCopy(HOST + " 1 --from", source, "--to", target()).finish().failed(2, "for the client");
    fileCopy("--from", folder, "--to", target()).finish().failed(2, "not a readable file");
    fileCopy("--from", source, "--to", source).finish().failed(2, "exists already");
    fileCopy("--from", source, "--to", target().resolve("a")).finish().failed(2, "writable folder");
    assertThat(source).hasSize(5);
    assertThat(files()).containsExactly("source");
  }

  @Test
  void aFileAboveTheLimitFailsBothEnds() throws Exception {
    Path source = source((1 << 20) + 1);
    try (var server = fileCopy("0 --max-size 1MiB --bind " + HOST + " --to", target());
        var client = fileCopy(HOST + " " + server.port() + " --from", source)) {
      server.finish().failed(1, "raise --max-size");
      client.finish().failed(1, "the peer gave up");
    }
    fileCopy("--max-size 1MiB --from", source, "--to", target()).finish().failed(1, "--max-size");
    assertThat(files()).containsExactly("source");
  }

  @Test
  void aWrongChecksumLeavesNothing() throws Exception {
    afterOneChunk((channel, _) -> channel.send(new byte[32]), "the checksums differ");
    assertThat(files()).isEmpty();
  }

  @Test
  void aLostClientLeavesNothing() throws Exception {
    afterOneChunk((channel, _) -> channel.abort(), "the peer gave up");
    assertThat(files()).isEmpty();
  }

  @Test
  void anInterruptedServerLeavesNothing() throws Exception {
    afterOneChunk((_, server) -> server.terminate(), "interrupted");
    assertThat(files()).isEmpty();
  }

  @Test
  void anOversizedChunkOrAStrangeMessageLeavesNothing() throws Exception {
    byte[] offer = RemoteMemory.of(0, (1 << 20) + 1, 1).toBytes();
    afterOneChunk((channel, _) -> channel.send(offer), "is it file_copy?");
    afterOneChunk((channel, _) -> channel.send(new byte[3]), "is it file_copy?");
    assertThat(files()).isEmpty();
  }

  @Test
  void aFileThatAppearsMeanwhileIsKept() throws Exception {
    afterOneChunk(
        (channel, _) -> {
          Files.writeString(target(), "mine");
          channel.send(MessageDigest.getInstance("SHA-256").digest(new byte[100]));
        },
        "appeared during the copy");
    assertThat(target()).hasContent("mine");
    assertThat(files()).containsExactly("the copy");
  }

  private interface Step {
    void run(MessageChannel channel, Running server) throws Exception;
  }

  /** Plays a client that sends 100 zeros, and then takes a step which must fail the server. */
  private void afterOneChunk(Step step, String complaint) throws Exception {
    var options = ConnectionOptions.defaults().withMessageChannel();
    try (var server = fileCopy("0 --bind " + HOST + " --to", target());
        var device = Device.software();
        var chunk = device.allocate(100, Access.REMOTE_READ);
        var channel =
            Connector.to(device, HOST, server.port(), options).connect().join().channel()) {
      channel.send(chunk.remote().toBytes());
      assertThat(channel.recv().get(60, SECONDS)).isPresent();
      assertThat(target()).doesNotExist();
      step.run(channel, server);
      server.finish().failed(1, complaint);
    }
  }
}
