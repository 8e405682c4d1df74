package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Table;
import io.rdmaasync.tools.sweep.ResultView;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Bandwidth results in the terminal, and each one's speed-up over one worker. */
record BandwidthView(boolean comparesWorkers) implements ResultView {
  private static final List<Key> RATES =
      List.of(
          Key.MESSAGES,
          Key.BYTES,
          Key.SECONDS,
          Key.BYTES_PER_SECOND,
          Key.GIGABITS_PER_SECOND,
          Key.MESSAGES_PER_SECOND);

  @Override
  public List<Key> rangeKeys() {
    return List.of(Key.GIGABITS_PER_SECOND, Key.MESSAGES_PER_SECOND);
  }

  @Override
  public boolean higherIsBetter() {
    return true;
  }

  @Override
  public void compare(Fields result, List<Fields> earlier) {
    if (comparesWorkers) {
      addSpeedUp(result, result);
      for (Fields other : earlier) {
        addSpeedUp(result, other);
        addSpeedUp(other, result);
      }
    }
  }

  private static void addSpeedUp(Fields result, Fields base) {
    if (base.count(Key.WORKERS) == 1
        && base.count(Key.MESSAGE_BYTES) == result.count(Key.MESSAGE_BYTES)
        && base.count(Key.DEPTH) == result.count(Key.DEPTH)) {
      result.put(
          Key.SPEEDUP,
          result.number(Key.GIGABITS_PER_SECOND) / base.number(Key.GIGABITS_PER_SECOND));
    }
  }

  @Override
  public List<Column> columns() {
    return Stream.of(Key.MESSAGES_PER_SECOND, Key.SPEEDUP, Key.CPU_PERCENT, Key.BYTES_PER_SECOND)
        .filter(key -> key != Key.SPEEDUP || comparesWorkers)
        .map(Key::column)
        .toList();
  }

  @Override
  public String subject(Fields result) {
    return result.text(Key.DIRECTION);
  }

  @Override
  public void printAlone(PrintWriter out, Fields result) {
    Section.Rows parts = breakdown(result);
    parts.table().print(out, parts.rows());
    if (!result.has(Key.PER_WORKER)) {
      out.println("The rates are those that the client reported");
    }
  }

  /** Returns a row for each worker, each direction, each client, and the total. */
  static Section.Rows breakdown(Fields result) {
    var columns = new ArrayList<Column>();
    if (result.has(Key.PER_CLIENT)) {
      columns.add(Key.CLIENT.column());
    }
    if (result.has(Key.PER_DIRECTION)) {
      columns.add(Key.DIRECTION.column());
    }
    columns.add(Key.WORKER.column());
    // The names of clients and directions take the room of the bytes, which follow from the
    // messages.
    boolean named = columns.size() > 1;
    RATES.stream().filter(key -> !named || key != Key.BYTES).map(Key::column).forEach(columns::add);
    var rows = new ArrayList<Fields>();
    for (Key list : List.of(Key.PER_WORKER, Key.PER_DIRECTION, Key.PER_CLIENT)) {
      for (Fields part : result.has(list) ? result.objects(list) : List.<Fields>of()) {
        rows.add(list == Key.PER_WORKER ? part : part.put(Key.WORKER, "all"));
      }
    }
    rows.add(new Fields().putAll(result).put(Key.DIRECTION, null).put(Key.WORKER, "total"));
    return new Section.Rows("Workers", new Table(columns), rows);
  }
}
