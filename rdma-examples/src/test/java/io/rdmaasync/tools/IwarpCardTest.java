package io.rdmaasync.tools;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Running;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands that read, on a stand-in for an iWARP card, whose replies to reads are writes. */
@Tag("standin")
class IwarpCardTest {
  private static final String DEVICE = "-d standin0";
  private static final String HOST = "127.0.0.1";

  @BeforeEach
  void playTheCard() throws Throwable {
    int loopback = NetworkInterface.getByInetAddress(InetAddress.getLoopbackAddress()).getIndex();
    tell("reset", "device 0 transport 1", "gid 0 1 0 200:0:1:: 0 " + loopback, "gid 0 1 1 :: 0 0");
  }

  @AfterEach
  void reset() throws Throwable {
    tell("reset");
  }

  @ParameterizedTest
  @ValueSource(strings = {"read_bw", "write_bw", "read_lat"})
  void aMeasurementReadsWhatItExpects(String command) {
    try (var server = Running.inJvm(command, DEVICE, "--bind", HOST, 0)) {
      var client =
          Running.inJvm(
              command,
              DEVICE,
              "--json --verify --size 4096 --count 40 --warmup 0",
              HOST,
              server.port());
      assertThat(client.finish().succeeded().out()).contains(command);
      server.finish().succeeded();
    }
  }

  @Test
  void aFileIsCopied(@TempDir Path folder) throws Exception {
    Path source = Files.writeString(folder.resolve("source"), "the content");
    Path target = folder.resolve("target");
    try (var server = Running.inJvm("file_copy", DEVICE, "0 --bind", HOST, "--to", target)) {
      Running.inJvm("file_copy", DEVICE, HOST, server.port(), "--from", source)
          .finish()
          .succeeded();
      server.finish().succeeded();
    }
    assertThat(target).hasContent("the content");
  }

  private static void tell(String... commands) throws Throwable {
    var library = SymbolLookup.libraryLookup("libibverbs.so.1", Arena.global());
    var function =
        Linker.nativeLinker()
            .downcallHandle(
                library.findOrThrow("standin_do"), FunctionDescriptor.of(JAVA_BOOLEAN, ADDRESS));
    for (String command : commands) {
      try (var arena = Arena.ofConfined()) {
        assertThat((boolean) function.invoke(arena.allocateFrom(command))).as(command).isTrue();
      }
    }
  }
}
