package io.rdmaasync.tools.sweep;

import static io.rdmaasync.tools.testing.Results.assertBandwidthAddsUp;
import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code --compare-tcp}, which one end is given and both run. */
class CompareTcpTest {
  private static final String SEND_BW = "send_bw -d soft --warmup 0 ";
  private static final String SEND_LAT = "send_lat -d soft --warmup 0 ";

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"'', 1", "--bidirectional, 2"})
  void everyMessageOfEverySizeArrivesRightOverTheSockets(String flag, int directions) {
    // A read of 128 KiB holds many messages of the first three sizes, and a part of the last.
    String flags = "--compare-tcp --verify -s 1,1000,64k,200000 --workers 3 -n 150 " + flag;
    String command = "send_bw -d soft --warmup 10ms --json ";

    var pair = Pair.inJvm(command, command + flags).succeeded();

    for (Outcome end : List.of(pair.server(), pair.client())) {
      assertThat(end.jsonList())
          .hasSize(4)
          .allSatisfy(
              result -> {
                Fields tcp = result.object(Key.TCP);
                assertBandwidthAddsUp(tcp.put(Key.SCHEMA, 1));
                assertThat(tcp.count(Key.MESSAGES)).isEqualTo(directions * 3L * 150);
                assertThat(tcp.count(Key.BYTES)).isEqualTo(result.count(Key.BYTES));
                assertThat(tcp.flag(Key.VERIFIED)).isTrue();
                assertThat(result.number("tcp_ratio"))
                    .isEqualTo(
                        result.number(Key.GIGABITS_PER_SECOND)
                            / tcp.number(Key.GIGABITS_PER_SECOND));
              });
    }
  }

  @Test
  void aLatencyHasItsOwnMedianAndRangeOverTcp() {
    String command = "send_lat -d soft --warmup 10ms --json ";

    var pair =
        Pair.inJvm(command + "--compare-tcp", command + "--verify -s 1,300k -n 30 --repeat 3")
            .succeeded();

    assertThat(pair.client().jsonList())
        .hasSize(2)
        .allSatisfy(
            result -> {
              Fields tcp = result.object(Key.TCP);
              assertPercentiles(new Fields().putAll(result).putAll(tcp));
              assertThat(tcp.count(Key.SAMPLES)).isEqualTo(30);
              assertThat(
                      tcp.objects(Key.PER_RUN).stream()
                          .map(run -> run.count(Key.P50_NS))
                          .sorted()
                          .toList())
                  .hasSize(3)
                  .element(1)
                  .isEqualTo(tcp.count(Key.P50_NS));
              assertThat(result.number(Key.TCP_RATIO))
                  .isEqualTo(result.number(Key.P50_NS) / tcp.number(Key.P50_NS));
            });
  }

  @Test
  void aServerHasSocketsToEachOfItsClients() {
    try (var server =
            Running.inJvm(SEND_BW, "--json --compare-tcp -s 100 -n 7 --clients 2 --bind", HOST, 0);
        var one = Running.inJvm(SEND_BW, HOST, server.port());
        var other = Running.inJvm(SEND_BW, HOST, server.port())) {
      one.finish().succeeded();
      other.finish().succeeded();

      assertThat(server.finish().succeeded().json().object(Key.TCP).objects(Key.PER_CLIENT))
          .map(client -> client.count(Key.MESSAGES))
          .containsExactly(28L, 28L);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "send_bw -s 8, gigabits_per_second",
    "'send_bw -s 8,16', gigabits_per_second",
    "send_lat -s 8, p50_ns",
    "'send_lat -s 8,16', p50_ns"
  })
  void everyOutputHasBothFiguresAndTheirRatio(String command, String figure) throws IOException {
    Path csv = folder.resolve("a.csv");
    Path html = folder.resolve("a.html");

    String out =
        Running.inJvm(command, "-d soft --warmup 0 -n 9 --compare-tcp --csv", csv, "--report", html)
            .finish()
            .succeeded()
            .out();

    var rows = Files.readAllLines(csv).stream().map(line -> List.of(line.split(",", -1))).toList();
    Function<String, Double> value =
        column -> Double.valueOf(rows.get(1).get(rows.getFirst().indexOf(column)));
    Key main = Key.valueOf(figure.toUpperCase(Locale.ROOT));
    var shown =
        List.of(
            main.format(value.apply(figure)),
            main.format(value.apply("tcp." + figure)),
            Key.TCP_RATIO.format(value.apply("tcp_ratio")));
    assertThat(out).contains(shown);
    assertThat(html)
        .content()
        .contains(shown.stream().map("<td>%s</td>"::formatted).toList())
        .contains(", TCP</li>")
        .doesNotContain("NaN");
  }

  @Test
  void aBareFigureIsFollowedByTcpsAndTheRatio() {
    String out =
        Running.inJvm(SEND_LAT, "-n 9 --compare-tcp --output=latency").finish().succeeded().out();

    var numbers = Stream.of(out.strip().split(" ", -1)).map(Double::valueOf).toList();
    assertThat(numbers)
        .hasSize(3)
        .last()
        .satisfies(
            ratio ->
                assertThat(ratio)
                    .isCloseTo(numbers.get(0) / numbers.get(1), withinPercentage(0.1)));
  }

  @Test
  void aStopDuringTcpKeepsOurFigureAndGivesNoRatio() {
    // A log file gets its lines of progress after 1 s and 3 s, and the second is well inside TCP's
    // run.
    try (var run =
        Running.inJvm(SEND_BW, "--json --compare-tcp -s 64 -D 2.5 --rate_limit 0.0001")) {
      run.awaitErr("TCP: measuring");
      run.terminate();

      assertThat(run.finish().failed(1, "interrupted").json().asMap())
          .containsKey("seconds")
          .doesNotContainKeys("tcp", "tcp_ratio");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      write_bw                | is for send_bw and send_lat
      call_lat                | is for send_bw and send_lat
      send_bw --workers 2000  | --workers must be from 1 to 1024
      send_lat -s 2GiB        | --size must be from 1 to 1073741824
      send_bw --perftest      | does not go with --perftest
      send_bw --rdmapp 0      | does not go with --rdmapp
      """)
  void whatASocketCannotDoIsRefused(String command, String complaint) {
    Running.inJvm(command, "-d soft --compare-tcp").finish().failed(2, "--compare-tcp", complaint);
  }
}
