package io.rdmaasync.tools.perftest;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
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
      send_bw -c UD                       | there is no -c here: these commands measure reliable connections
      send_bw -cUD localhost 1            | there is no -c here
      send_bw --connection=UD             | there is no --connection here
      send_bw -FN                         | there is no -N here: no peak
      send_bw -l 16 -r 512                | --depth keeps more in flight; there is no -r here
      write_bw --use_cuda=0               | no GPU memory
      write_bw -R -T 96                   | give --tclass
      send_lat -t 128                     | there is no -t here: a latency run has one operation in flight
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
