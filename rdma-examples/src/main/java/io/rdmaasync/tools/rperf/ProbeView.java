package io.rdmaasync.tools.rperf;

import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LatencyHistogram;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Table;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;

/** Shows a probe's result in the terminal and on the HTML page. */
final class ProbeView {
  private ProbeView() {}

  static void print(PrintWriter out, Fields result) {
    out.println(
        "Round trips of %s sends, from post to completion, on %s"
            .formatted(
                Sizes.exact(result.count(Key.MESSAGE_BYTES)), ConnectionFields.where(result)));
    table().print(out, rows(result));
    notes(result).asMap().forEach((name, text) -> out.println(name + ": " + text));
  }

  static List<Section> sections(List<Fields> results) {
    Fields result = results.getLast();
    String what = result.has("loopback") ? "Wire less loopback, " : "Wire, ";
    List<Fields> rows = rows(result);
    var sections = new ArrayList<Section>();
    sections.add(
        new Section.Headline(
            List.of(
                new Figure(what + "p50", Key.P50_NS.of(result), "µs"),
                new Figure("p99", Key.P99_NS.of(result), "µs"),
                new Figure("p99.9", Key.P99_9_NS.of(result), "µs"),
                new Figure("Samples", TextFormat.count(result.count(Key.SAMPLES)), ""))));
    sections.add(new Section.Rows("Round trips, from post to completion", table(), rows));
    if (result.has("loopback")) {
      sections.add(plot("Wire less loopback, sample by sample", rows.subList(2, 3)));
      sections.add(plot("Wire and loopback", rows.subList(0, 2)));
    } else {
      sections.add(plot("Wire", rows));
    }
    sections.add(new Section.Facts("The run", notes(result)));
    return sections;
  }

  private static Section plot(String title, List<Fields> rows) {
    return LatencyHistogram.plot(
        title, rows.stream().map(row -> LatencyHistogram.series(row.text("name"), row)).toList());
  }

  private static Table table() {
    var columns = new ArrayList<>(LatencyHistogram.TIMES.stream().map(Key::column).toList());
    columns.addFirst(Column.text("", 0, "name"));
    return new Table(columns);
  }

  private static List<Fields> rows(Fields result) {
    Fields wire = result.object("wire").put("name", "wire");
    return result.has("loopback")
        ? List.of(
            wire,
            result.object("loopback").put("name", "loopback"),
            new Fields().putAll(result).put("name", "difference").put(Key.ERROR, null))
        : List.of(wire);
  }

  private static Fields notes(Fields result) {
    long samples = result.count(Key.SAMPLES);
    long negatives = result.count("negative_samples");
    var notes =
        new Fields()
            .put(
                "Samples",
                "%s in %s s, %s a second, after %s to warm up"
                    .formatted(
                        TextFormat.count(samples),
                        TextFormat.number(result.number(Key.SECONDS)),
                        TextFormat.number(result.number(Key.MESSAGES_PER_SECOND)),
                        TextFormat.count(result.count(Key.WARMUP_SAMPLES))));
    if (result.has("loopback")) {
      notes.put(
          "Negative differences",
          "%s (%s%%), kept as they are%s"
              .formatted(
                  TextFormat.count(negatives),
                  TextFormat.decimal(100.0 * (double) negatives / (double) samples, 2),
                  negatives > samples / 4 ? "; the noise is as large as the wire's share" : ""));
    }
    if (result.count("background_streams") > 0) {
      notes.put(
          "Background",
          "%s of %s sends, %s Gbit/s in all"
              .formatted(
                  TextFormat.count(result.count("background_streams"), "stream"),
                  Sizes.exact(result.count("background_message_bytes")),
                  TextFormat.number(result.number("background_bytes_per_second") * 8 / 1e9)));
    }
    String trouble = CostMeter.movedCounters(result);
    return notes
        .put(
            "GC pauses",
            "%s, %s ms in all"
                .formatted(
                    TextFormat.count(result.count(Key.GC_PAUSES)),
                    TextFormat.decimal(result.number(Key.GC_PAUSE_SECONDS) * 1000, 0)))
        .put("Port counters", trouble.isEmpty() ? null : trouble)
        .put(
            "Written",
            !result.has("samples_in_file")
                ? null
                : TextFormat.count(result.count("samples_in_file"), "sample")
                    + " to "
                    + TextFormat.oneLine(result.text("samples_file")));
  }
}
