package io.rdmaasync.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UsageTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          send_bandwidth                         | no command 'send_bandwidth'
          send_bw --worker 4                     | did you mean --workers
          send_bw --workers                      | --workers
          send_bw --workers 0                    | --workers must be from 1
          send_bw --workers -1                   | --workers must be from 1
          send_bw --workers four                 | not a whole number
          send_bw --size 0                       | --size must be from 1
          send_bw --size 3GiB                    | --size must be from 1
          send_bw --size 2XB                     | not a size
          send_bw --size 8..4                    | must rise
          send_bw --count 0                      | --count must be from 1
          send_bw --count 1 --duration 1         | not both
          send_bw --duration 0                   | --duration must be more than 0
          send_bw --depth 0                      | --depth must be from 1
          send_bw --queue-depth 0                | --queue-depth must be from 1
          send_bw --pollers 0                    | --pollers must be from 1
          send_bw --mtu 1500                     | --mtu must be 256
          send_bw --tclass 256                   | --tclass must be from 0 to 255
          send_bw --sl 16                        | --sl must be from 0 to 15
          send_bw --ib-port 0                    | --ib-port must be from 1
          send_bw --gid-index -1                 | --gid-index must be from 0
          send_bw --min-gbps NaN                 | --min-gbps
          send_bw -d soft --qps 5 --workers 4                | --qps must not be more than --workers
          send_bw -d soft --workers 999 --depth 999 | --workers times --depth
          send_bw -d soft --count 9999999999999  | --count must be from 1
          send_bw localhost http                 | 'http' is not a port
          send_bw 70000                          | PORT must be from 0 to 65535
          send_bw localhost 0                    | PORT must be from 1
          send_bw localhost 1 2                  | HOST PORT
          send_bw --forever                      | --forever is for the server
          send_bw --clients 2                    | --clients is for the server
          send_bw --wait 5                       | --wait is for the client
          send_bw --rdmapp                       | --rdmapp needs PORT
          send_bw --rdmapp --verify --bind 127.0.0.1 0 | --verify does not go with --rdmapp
          send_bw --rdmapp --size 1,2 --bind 127.0.0.1 0 | cannot sweep
          write_bw --rdmapp                      | --rdmapp
          atomic_bw --size 64                    | --size must be 8
          atomic_lat --size 8,16                 | --size must be 8
          send_lat --workers 2                   | --workers
          read_lat --max-p99 fast                | not a time
          """)
  void badUsageIsOneLineAndExitCodeTwo(String commandLine, String complaint) {
    Outcome outcome = Running.inJvm(commandLine).finish().failed(2, complaint);
    assertThat(outcome.err()).hasLineCount(1);
    assertThat(outcome.out()).isEmpty();
  }

  @Test
  void everyCommandIsListedAndItsHelpHasExamples() {
    String list = Running.inJvm("--help").finish().succeeded().out();
    var names =
        list.lines().filter(line -> line.startsWith("  ")).map(l -> l.strip().split(" ", 2)[0]);
    assertThat(names)
        .contains("send_bw", "write_bw", "read_bw", "atomic_bw")
        .contains("send_lat", "write_lat", "read_lat", "atomic_lat")
        .allSatisfy(
            name ->
                assertThat(Running.inJvm(name, "--help").finish().succeeded().out())
                    .containsSubsequence("Usage:", "Example", name));
  }

  @Test
  void theHelpListsEachFlagOnceUnderAHeadingAndExplainsItsTerms() {
    for (var type : Main.commands()) {
      var command = Launcher.parser(type).getCommandSpec();
      String help = Running.inJvm(command.name(), "--help").finish().succeeded().out();
      for (var option : command.options()) {
        String listed = " {2,6}(\\S+, )*" + option.longestName() + "([ ,=\\[].*)?";
        assertThat(help.lines()).as(help).filteredOn(line -> line.matches(listed)).hasSize(1);
      }
    }
    assertThat(Running.inJvm("send_bw --help").finish().out())
        .containsSubsequence(
            "\nServer and client:",
            "--bind=",
            "\nWhat to run:",
            "--workers=",
            "\nDevice and network:",
            "--mtu=",
            "\nOutput:",
            "--csv=",
            "\nTerms:",
            "  GID  ")
        .doesNotContain("NUMA node");
  }

  @Test
  void noCommandListsThemAsBadUsage() {
    assertThat(Running.inJvm().finish().exited(2).err()).contains("send_bw");
  }

  @Test
  void aNamedDeviceIsNeverSwapped() {
    Outcome outcome =
        Running.inJvm("send_bw -d nosuch0 --json").finish().failed(1, "--device soft");
    assertThat(outcome.json().asMap())
        .containsEntry("status", "failed")
        .doesNotContainKey("device");
  }
}
