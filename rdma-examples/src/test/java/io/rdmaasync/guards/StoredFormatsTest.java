package io.rdmaasync.guards;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.report.Json;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What users keep in files must stay readable, by this version and by their own scripts. The files
 * in {@code stored/} are results of schema 1, with each list cut to its first element.
 */
class StoredFormatsTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "send_bw, --count 10 --warmup 0 --size 64 --bidirectional",
    "read_lat, --count 10 --warmup 0",
    "call_bw, --count 10 --warmup 0",
    "load, --size 4k --duration 10ms",
    "rperf, --both --count 10 --background 1"
  })
  void aResultHasEveryKeyAndColumnOfAStoredOne(String command, String flags) throws IOException {
    Path csv = folder.resolve("result.csv");
    var words = new ArrayList<Object>(List.of(command, flags, "-d soft --json --csv", csv));
    if (command.equals("rperf")) {
      words.addAll(List.of("--samples-file", folder.resolve("samples.csv")));
    }
    var result = Running.inJvm(words.toArray()).finish().succeeded().json();

    assertThat(result.count("schema")).isOne();
    assertThat(shape("", Json.readObject(result.toString())))
        .containsAll(shape("", Json.readObject(stored(command + ".json"))).toList());
    assertThat(columns(Files.readString(csv)))
        .containsSubsequence(columns(stored(command + ".csv")));
  }

  @Test
  void anRperfConfigurationWithEveryKeyStillRuns() throws IOException {
    Path samples = folder.resolve("samples.csv");
    String text =
        """
        is_agent = false
        test_switch = true
        [device]
        name = "soft"
        ib_port = 0
        [connection]
        server_addr = "127.0.0.1"
        server_port = 0
        [test]
        test_type = "AckRTT"
        msg_size = 32
        tx_depth = 100
        rx_depth = 100
        iterations = 10
        duration = 60
        qps_num = 1
        concurrent_msgs = 1
        rate_limiter = 15000
        burst_size = 1
        [bw_control]
        limiter = true
        [output]
        filename = '%s'
        show_result = true
        [sample]
        enabled = true
        ratio = 1.0
        """
            .formatted(samples);
    Path config = Files.writeString(folder.resolve("config.toml"), text);
    var result = Running.inJvm("rperf --both --json -c", config).finish().succeeded().json();

    assertThat(result.count("message_bytes")).isEqualTo(32);
    assertThat(Files.readAllLines(samples))
        .startsWith("wire_ns,loopback_ns,difference_ns")
        .hasSize(11);
  }

  @Test
  void anEndpointKeepsItsBytes() {
    String gid = "fe800000000000000102030405060708";
    byte[] bytes = hex("01" + "10" + "0400" + "0007" + gid + "00abcdef" + "00123456");
    var endpoint =
        Endpoint.of(7, Gid.fromBytes(hex(gid)), 0xabcdef, 0x123456).withMtu(1024).withReadDepth(16);
    assertThat(endpoint.toBytes()).isEqualTo(bytes);
    assertThat(Endpoint.fromBytes(bytes)).isEqualTo(endpoint);
  }

  @Test
  void remoteMemoryKeepsItsBytes() {
    byte[] bytes = hex("0102030405060708" + "0000000100000009" + "8a0b0c0d");
    var memory = RemoteMemory.of(0x0102030405060708L, 0x100000009L, 0x8a0b0c0d);
    assertThat(memory.toBytes()).isEqualTo(bytes);
    assertThat(RemoteMemory.fromBytes(bytes)).isEqualTo(memory);
  }

  /** Returns the path and the JSON type of every value. */
  private static Stream<String> shape(String path, Object value) {
    return switch (value) {
      case Map<?, ?> object ->
          object.entrySet().stream()
              .flatMap(member -> shape(path + "." + member.getKey(), member.getValue()));
      case List<?> list -> list.stream().flatMap(element -> shape(path + "[]", element));
      case Number _ -> Stream.of(path + ": Number");
      default -> Stream.of(path + ": " + value.getClass().getSimpleName());
    };
  }

  private static List<String> columns(String csv) {
    return List.of(csv.lines().findFirst().orElseThrow().split(",", -1));
  }

  private static String stored(String name) throws IOException {
    try (var file = StoredFormatsTest.class.getResourceAsStream("/stored/" + name)) {
      return new String(file.readAllBytes(), UTF_8);
    }
  }

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits);
  }
}
