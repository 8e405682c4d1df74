package io.rdmaasync.tools.sweep;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.testing.Running;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a sweep's table has, and how wide it is. */
class ResultTableTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "write_bw -s 1,8MiB --workers 1,2 -t 1,2 -q 1,2 --repeat 2 -b",
        "write_bw -s 1,64k",
        "write_bw -s 1 -b",
        "read_lat -s 1,8MiB --repeat 2",
        "read_lat -s 1,8MiB",
        "send_bw -s 1,8MiB --workers 1,2 -t 1,2 -q 1,2 --repeat 2 --compare-tcp",
        "send_lat --repeat 2 --compare-tcp",
        "read_lat"
      })
  void itFitsATerminalOf100Columns(String command) {
    String out = Running.inJvm(command, "-d soft --warmup 0 -n 3").finish().succeeded().out();

    // The heading is prose with the host's name in it, and may wrap.
    assertThat(out.lines().dropWhile(line -> !line.isEmpty()))
        .hasSizeGreaterThan(3)
        .allMatch(line -> line.length() <= 100);
  }

  @Test
  void theRateAndItsRangeComeFirstAndWhatNeverChangesIsSaidOnce() {
    String out =
        Running.inJvm("send_bw -d soft --warmup 0 -n 3 -s 8,16 --repeat 2")
            .finish()
            .succeeded()
            .out();

    assertThat(out)
        .contains("In every row: 4 workers, depth 1, 1 queue pair")
        .containsPattern("\\n +size +Gbit/s +range of Gbit/s +messages/s +CPU % +MiB/s\\n");
  }

  @Test
  void aRowSaysWhenItsWarmUpRanOut() {
    var rows =
        List.of(
            row(8).put(Key.WARMUP_SETTLED, true), row(16).put(Key.WARMUP_SETTLED, false), row(32));
    var text = new StringWriter();
    var flags = new Sweep();
    var printer = new TextResults(new PrintWriter(text, true), new View(), flags, rows);

    rows.forEach(printer::print);
    printer.end();

    assertThat(text.toString().lines().filter(line -> line.contains("*")))
        .map(line -> line.strip().replaceAll(" +", " "))
        .containsExactly("16 B 1.0000 *", "* JIT not settled: give a longer --warmup");
    var page = (Section.Rows) ResultTable.sections(new View(), rows).getFirst();
    assertThat(page.table().row(rows.get(1))).endsWith("not settled");
  }

  private static Fields row(int size) {
    return new Fields()
        .put(Key.COMMAND, "send_bw")
        .put(Key.PROVIDER, "soft")
        .put(Key.DEVICE, "soft")
        .put(Key.PATH, "tcp")
        .put(Key.VERIFIED, false)
        .put(Key.MESSAGE_BYTES, size)
        .put(Key.GIGABITS_PER_SECOND, 1.0)
        .put(Key.PORT_COUNTERS, Map.of());
  }

  private static final class Sweep extends MeasuringFlags {
    @Override
    public boolean isSweep() {
      return true;
    }

    @Override
    public String length() {
      return "1 s";
    }
  }

  private static final class View implements ResultView {
    @Override
    public List<Key> rangeKeys() {
      return List.of(Key.GIGABITS_PER_SECOND);
    }

    @Override
    public boolean higherIsBetter() {
      return true;
    }

    @Override
    public List<Column> columns() {
      return List.of();
    }

    @Override
    public String subject(Fields result) {
      return "one way";
    }

    @Override
    public void printAlone(PrintWriter out, Fields result) {
      throw new AssertionError("a sweep has rows");
    }
  }
}
