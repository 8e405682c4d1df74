package io.rdmaasync.tools.rperf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigFileTest {
  private static final String TEXT =
      """
      # für den Test
      is_agent = true
      [test]
      msg_size = 1_024
      """;

  @TempDir Path folder;

  private Path file(byte[] content) throws IOException {
    return Files.write(folder.resolve("config.toml"), content);
  }

  @Test
  void readsTheSameHoweverTheFileWasSaved() throws IOException {
    String windows = "\uFEFF" + TEXT.replace("\n", "\r\n");
    for (byte[] content :
        List.of(
            TEXT.getBytes(UTF_8),
            TEXT.getBytes(ISO_8859_1),
            TEXT.replace('\n', '\r').getBytes(UTF_8),
            windows.getBytes(UTF_8),
            windows.getBytes(UTF_16LE))) {
      Config config = ConfigFile.read(file(content));
      assertThat(config.flag(ConfigKey.IS_AGENT)).contains(true);
      assertThat(config.whole(ConfigKey.MSG_SIZE)).contains(1024L);
      assertThat(config.where(ConfigKey.MSG_SIZE)).endsWith("config.toml line 4: test.msg_size");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          [test];;iteratons = 5          | line 3: there is no key test.iteratons (did you mean iterations under [test]?)
          [test];is_agent = true         | line 2: there is no key test.is_agent (did you mean is_agent above the first table?)
          ;[tests];msg_size = 1          | line 2: there is no table [tests]
          [test];msg_size = "64"         | line 2: test.msg_size must be a whole number from 0 to 67108864, but is the text "64"
          is_agent = 1                   | line 1: is_agent must be true or false, but is 1
          [test];iterations = 0          | line 2: test.iterations must be a whole number from 1, but is 0
          [test];iterations = 1e6        | line 2: test.iterations must be a whole number
          [test];test_type = "Ping"      | line 2: test.test_type must be "AckRTT"
          sample.ratio = nan             | line 1: sample.ratio must be a number above 0
          [[device]];name = "soft"       | line 1: device must be a table
          [device];name = two words      | line 2: device.name must be a name in quotes, but is two words
          [device];name = "soft          | line 2: device.name must be a name in quotes, but is "soft
          [device];nmae = soft           | line 2: there is no key nmae (did you mean name under [device]?)
          [device];name = a;name = b     | line 3: device.name is given twice
          is_agent = maybe               | line 1: is_agent must be true or false, but is maybe
          is_agent =                     | line 1: is_agent must be true or false, but is missing
          is_agent: true                 | line 1: write = between is_agent and its value
          [test];iterations = 10,000     | line 2: test.iterations must be a whole number from 1, but is 10,000
          [test];msg_size = 4k # bytes   | line 2: test.msg_size must be a whole number from 0 to 67108864, but is 4k
          [sample];ratio = 0,5           | line 2: sample.ratio must be a number above 0 and at most 1, but is 0,5
          [output];filename = "C:\\new"   | line 2: output.filename has a control character
          is_agent = true;is_agent = true | line 2:
          a = 1;[test];b = 2             | line 1: there is no key a; line 3: there is no key test.b
          [test];tx_depth=2;concurrent_msgs=3 | line 3: test.concurrent_msgs must not be above test.tx_depth
          """)
  void namesEachMistakeWithItsLine(String lines, String words) throws IOException {
    Path file = file(lines.replace(';', '\n').getBytes(UTF_8));
    Running.inJvm("rperf --both -d soft -c", file).finish().failed(2, file + " " + words);
  }

  @Test
  void readsValuesAsPeopleTypeThemAndSaysHow() throws IOException {
    String typed =
        """
        is_agent = False
        test_switch = YES  # a comment
        device.name = \u201csoft\u201d
        [connection]
        server_addr = 127.0.0.1
        [test]
        test_type = AckRTT
        \u00a0\u00a0msg_size\u00a0=\u00a08
        [output]
        filename = "C:\\Users\\times.csv"
        """;
    Config config = ConfigFile.read(file(typed.getBytes(UTF_8)));

    assertThat(config.flag(ConfigKey.IS_AGENT)).contains(false);
    assertThat(config.flag(ConfigKey.TEST_SWITCH)).contains(true);
    assertThat(config.whole(ConfigKey.MSG_SIZE)).contains(8L);
    assertThat(config.text(ConfigKey.DEVICE_NAME)).contains("soft");
    assertThat(config.text(ConfigKey.SERVER_ADDR)).contains("127.0.0.1");
    assertThat(config.text(ConfigKey.FILENAME)).contains("C:\\Users\\times.csv");
    assertThat(config.warnings())
        .hasSize(7)
        .anyMatch(line -> line.contains("line 5: read as server_addr = \"127.0.0.1\""));
  }

  @Test
  void aMissingPortIsNamedAsTheFileCountsIt() throws IOException {
    Path file = file("[device]\nname = 'soft'\nib_port = 1".getBytes(UTF_8));
    Outcome outcome =
        Running.inJvm("rperf --both -c", file, "--samples-file", folder.resolve("s")).finish();
    outcome.failed(
        1,
        "line 3: device.ib_port is 1, but it counts from 0, and soft has 1 port; write ib_port = 0");
    assertThat(outcome.err()).doesNotContain("port 2", "use port 1");
  }

  @Test
  void theAgentsAddressMayHaveItsPortAndVerboseListsIt() throws IOException {
    try (var agent = Running.inJvm("rperf -v -d soft 0 --bind", Running.HOST)) {
      String address = Running.HOST + ":" + agent.port();
      String text = "[test]\nrx_depth = 77\n[connection]\nserver_addr = " + address;
      Object[] probe = {
        "rperf -v -d soft --count 5 --samples-file",
        folder.resolve("s"),
        "-c",
        file(text.getBytes(UTF_8))
      };
      assertThat(Running.inJvm(probe).finish().succeeded().err())
          .contains("Agent: " + address, "Device: soft port 1", "Receive depth: 77");
      agent.awaitErr("Device: soft port 1");

      file((text + "\nserver_port = 1").getBytes(UTF_8));
      Running.inJvm(probe)
          .finish()
          .failed(
              2, "line 5: connection.server_port is 1, but connection.server_addr has the port");
    }
  }

  @Test
  void refusesWhatIsNoConfiguration() throws IOException {
    Running.inJvm("rperf -c", folder.resolve("none.toml")).finish().failed(2, "no such file");
    Running.inJvm("rperf -c", folder).finish().failed(2, "cannot read");
    Running.inJvm("rperf -c", file(new byte[2 << 20])).finish().failed(2, "over 1 MiB");
    Running.inJvm("rperf -c", file(("a = " + "[".repeat(20_000)).getBytes(UTF_8)))
        .finish()
        .failed(2, "config.toml");
  }
}
