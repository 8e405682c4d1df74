package io.rdmaasync.tools.perftest;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Results;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Command lines as a user of perftest types them. */
class PerftestFlagsTest {
  private static final String QUICK = " --warmup 0 --json ";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-d soft -i 1 -x 0 -F -s 4K -n 1k -q 2 -t 3 -m 1024 -S 2 -I 32 -b --report_gbits",
        "-dsoft -Fb -s4096 -n1000 -q2 -t3 -m1024 -I32 --report_gbit",
        "--ib-dev=soft --ib-port=1 --gid-index=0 --CPU-freq --size=4096 --iters=1000 --qp=2 --tx-depth=3 --mtu=1024 --sl=2 --inline_size=32 --bidirectional"
      })
  void itsNamesMeanWhatOursDo(String flags) {
    assertThat(Running.inJvm("write_bw", QUICK, flags).finish().succeeded().json().asMap())
        .containsAllEntriesOf(
            Map.of(
                "message_bytes",
                4096,
                "messages",
                2 * 4 * 1000,
                "qps",
                2,
                "depth",
                3,
                "mtu",
                1024,
                "direction",
                "bidirectional"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "write_bw -c RC -N --cpu_util -l 1 -Q1 --use_old_post_send --perform_warm_up",
        "read_bw --connection=rc --noPeak --rate_limit_type=SW --report-both -Fb",
        "atomic_bw -A FETCH_AND_ADD",
        "send_lat -F -q 1",
        "write_lat -t1 --qp=1"
      })
  void aFlagThatAsksForWhatIsDoneAnywayIsAccepted(String commandLine) {
    Fields result =
        Running.inJvm(commandLine, "-d soft -s 8 -n 5", QUICK).finish().succeeded().json();

    assertThat(result.asMap()).containsEntry("status", "ok").containsEntry("message_bytes", 8);
  }

  @ParameterizedTest
  @CsvSource({
    "write_bw --output=bandwidth, bytes_per_second, 1048576",
    "write_bw --output=bandwidth --report_gbits, gigabits_per_second, 1",
    "read_bw --output message_rate, messages_per_second, 1e6",
    "read_lat --output=latency, mean_ns, 1e3"
  })
  void outputPrintsOneBareNumberForEachResult(
      String commandLine, String key, double unit, @TempDir Path folder) throws IOException {
    Path csv = folder.resolve("a.csv");

    String out =
        Running.inJvm(commandLine, "-d soft --warmup 0 -n 20 -s 1k,2k --csv", csv)
            .finish()
            .succeeded()
            .out();

    List<List<String>> rows =
        Files.readAllLines(csv).stream().map(line -> List.of(line.split(",", -1))).toList();
    int column = rows.getFirst().indexOf(key);
    assertThat(out.lines())
        .hasSize(2)
        .containsExactlyElementsOf(
            rows.stream()
                .skip(1)
                .map(
                    row ->
                        String.format(
                            Locale.ROOT, "%f", Double.parseDouble(row.get(column)) / unit))
                .toList());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--rate_limit 0.001",
        "--rate_limit=0.11920928955078125 --rate_units=M",
        "--rate_limit 100 --rate_units p -t 8"
      })
  void aRateLimitOnOneEndHoldsBackTheSender(String limit) {
    String command = "send_bw -d soft -s 1250 -n 5" + QUICK;

    Fields result = Pair.inJvm(command, command + limit).succeeded().client().json();

    assertThat(result.count("messages")).isEqualTo(20);
    assertThat(result.number("messages_per_second")).isLessThanOrEqualTo(100);
  }

  @Test
  void aDurationEndsTheWaitForAMessageThatIsNotDue() {
    Fields result =
        Running.inJvm("write_bw -d soft -s 8 -D 0.05 --rate_limit 1e-6 --rate_units p", QUICK)
            .finish()
            .succeeded()
            .json();

    assertThat(result.count("messages")).isZero();
  }

  @Test
  void anEndlessRunGivesAResultForEachIntervalUntilEitherEndIsStopped() {
    try (var server = Running.inJvm("send_bw -d soft --json --bind", Running.HOST, 0);
        var client =
            Running.inJvm(
                "send_bw -d soft --warmup 0 -s 64 --verify -D 0.05 --run_infinitely",
                Running.HOST,
                server.port())) {
      client.awaitOut("(?m)(^\\S+Z +\\d.*\\n){3}");
      client.terminate();

      long rows =
          client
              .finish()
              .succeeded()
              .out()
              .lines()
              .filter(line -> line.matches("\\S+Z .*"))
              .count();
      assertThat(server.finish().succeeded().out().lines())
          .hasSize((int) rows)
          .allSatisfy(line -> Results.assertBandwidthAddsUp(Fields.of(Json.readObject(line))));
    }
  }

  @Test
  void allSizesOnOneEndReachTheOtherAsARange() {
    var pair =
        Pair.inJvm("read_lat -d soft -a -n 1" + QUICK, "read_lat -d soft --size 2..8MiB" + QUICK)
            .succeeded();
    assertThat(pair.client().jsonList())
        .extracting(result -> result.count("message_bytes"))
        .hasSize(23)
        .startsWith(2L, 4L)
        .endsWith(8L << 20);
  }

  @Test
  void aDurationIsInSeconds() {
    Fields result = Running.inJvm("send_lat -d soft -D 0.1", QUICK).finish().succeeded().json();
    assertThat(result.number("seconds")).isGreaterThan(0.05);
  }

  @Test
  void queuePairsRaiseTheDefaultNumberOfWorkersOnBothEnds() {
    String command = "send_bw -d soft -s 8 -n 2" + QUICK;
    var pair = Pair.inJvm(command, command + "--qps 1,8").succeeded();
    for (Outcome end : List.of(pair.server(), pair.client())) {
      assertThat(end.jsonList())
          .extracting(result -> result.count("workers") + " on " + result.count("qps"))
          .containsExactly("8 on 1", "8 on 8");
    }
    assertThat(
            Pair.inJvm(command + "--workers 9", command + "-q 8")
                .succeeded()
                .client()
                .json()
                .count("workers"))
        .isEqualTo(9);
  }

  @Test
  void aDashIsStandardOutput() {
    String command = "send_bw -d soft --warmup 0 -n 1 -s 1,2 ";
    assertThat(Running.inJvm(command, "--csv -").finish().succeeded().out())
        .startsWith("schema,")
        .hasLineCount(3);
    assertThat(Running.inJvm(command, "--report -").finish().succeeded().out())
        .startsWith("<!DOCTYPE html>");
    assertThat(Path.of("-")).doesNotExist();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      send_bw -c UD                       | it can only be RC here: these commands measure reliable connections
      send_bw -cUD localhost 1            | it can only be RC
      send_bw --connection=UD             | it can only be RC
      send_bw -FC                         | there is no -C here: times come from
      atomic_bw -A CMP_AND_SWAP           | it can only be FETCH_AND_ADD
      send_bw -l 16                       | it can only be 1 here: every operation has a future
      send_bw --rate_limit_type=HW        | it can only be SW
      send_bw --rate_limit 0              | --rate_limit must be a number above 0
      send_bw --rate_units=k              | --rate_units must be g
      send_lat --rate_limit 1             | only the bandwidth commands limit their rate
      send_lat --output=bandwidth         | --output must be latency for send_lat
      send_bw --output=latency            | --output must be bandwidth or message_rate
      send_bw --output=bandwidth --csv -  | --output takes stdout
      send_bw --run_infinitely -a         | --run_infinitely measures one point
      send_bw --run_infinitely --perftest | --run_infinitely does not go with --perftest
      send_bw -e -r 512                   | sleeps by itself; there is no -r here
      write_bw --use_cuda=0               | no GPU memory
      write_bw -R -T 96                   | give --tclass
      send_lat -t 128                     | it can only be 1 here: a latency run has one operation in flight
      send_bw -a -s 8                     | give -a or --size, not both
      atomic_bw -a                        | leave out -a
      send_bw -I 8k                       | --inline-size must be from 0 to 4096
      send_bw -R -d soft                  | the software device has no rdma_cm
      send_bw -n 1.0005k                  | not a whole number
      send_bw -n 9999999999999999999      | too large
      send_bw --repeat 0                  | --repeat must be from 1
      send_bw -d soft -s 1,2 --repeat 4096 | times --repeat must be at most
      send_bw --csv - --report -          | the same file
      send_bw --timeout 5                 | --timeout is for --perftest
      send_bw --perftest --verify         | --verify does not go with --perftest
      send_bw --perftest -D 5             | --duration does not go with --perftest
      send_bw --perftest -b               | --bidirectional does not go with --perftest
      send_bw --perftest --repeat 2       | --repeat does not go with --perftest
      send_bw --perftest --rdmapp         | not both
      send_lat --perftest -a              | do not go with --perftest
      send_lat --perftest -R              | -R does not go with --perftest
      send_lat --perftest -n 4            | --count must be from 5
      """)
  void theRestIsRefusedByNameWithTheReason(String commandLine, String complaint) {
    assertThat(Running.inJvm(commandLine).finish().failed(2, complaint).err())
        .hasLineCount(1)
        .doesNotContain("did you mean");
  }

  @Test
  void oneLetterSuggestsNothing() {
    assertThat(Running.inJvm("load -t 128").finish().failed(2, "-t").err())
        .doesNotContain("--tclass");
  }

  @Test
  void jsonAndCsvCannotShareStandardOutput() {
    Running.inJvm("send_bw --json --csv -").finish().failed(2, "--json takes stdout");
  }
}
