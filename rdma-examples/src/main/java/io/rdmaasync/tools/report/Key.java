package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import java.util.Locale;
import java.util.function.DoubleFunction;

/**
 * The table of metrics and other keys that results have. In JSON and CSV each has its name in lower
 * case, so a constant must not be renamed. One that tables show also has its title and unit here.
 * docs/tools.md says what each means.
 */
public enum Key {
  // Every result.
  SCHEMA,
  COMMAND,
  STATUS,
  ERROR,
  TIME("time", Unit.INSTANT),
  VERSION,
  HOST,
  GID,
  ROLE,
  PROVIDER,
  DEVICE,
  IB_PORT,
  PATH,
  PEER_HOST,
  PEER_ADDRESS,
  PEER_GID,
  PEER_VERSION,
  PEER_PROGRAM,

  // Settings.
  MESSAGE_BYTES("size", Unit.SIZE),
  WORKERS("workers", Unit.COUNT),
  DEPTH("depth", Unit.COUNT),
  QPS("qps", Unit.COUNT),
  DIRECTION,
  VERIFIED,
  MEASURES,
  CALLBACKS,
  QUEUE_DEPTH,
  POLLERS,
  MTU,
  INLINE_BYTES,

  // Bandwidth.
  MESSAGES("messages", Unit.COUNT),
  BYTES("bytes", Unit.COUNT),
  SECONDS("seconds", Unit.NUMBER),
  BYTES_PER_SECOND("MiB/s", Unit.MEBIBYTES),
  GIGABITS_PER_SECOND("Gbit/s", Unit.NUMBER),
  MESSAGES_PER_SECOND("messages/s", Unit.NUMBER),
  SPEEDUP("speed-up", Unit.RATIO),
  WORKER,
  CLIENT,
  PER_WORKER,
  PER_CLIENT,
  PER_DIRECTION,
  TIMELINE,

  // Latency.
  SAMPLES("samples", Unit.COUNT),
  MIN_NS("min us", Unit.MICROSECONDS),
  P50_NS("p50 us", Unit.MICROSECONDS),
  P99_NS("p99 us", Unit.MICROSECONDS),
  P99_9_NS("p99.9 us", Unit.MICROSECONDS),
  P99_99_NS("p99.99 us", Unit.MICROSECONDS),
  MAX_NS("max us", Unit.MICROSECONDS),
  MEAN_NS("mean us", Unit.MICROSECONDS),
  DISTRIBUTION,
  PERCENTILE,
  NS,

  // What a run cost, and how far it can be trusted.
  CPU_PERCENT("CPU %", Unit.WHOLE),
  GC_PAUSES("GCs", Unit.WHOLE),
  GC_PAUSE_SECONDS("GC ms", Unit.MILLISECONDS),
  PEER_CPU_PERCENT,
  PEER_GC_PAUSES,
  PEER_GC_PAUSE_SECONDS,
  PORT_COUNTERS,
  WARMUP_MESSAGES,
  WARMUP_SAMPLES,
  WARMUP_SECONDS,
  WARMUP_SETTLED,
  TCP,
  TCP_RATIO("ratio", Unit.RATIO),
  RUNS,
  RANGE,
  PER_RUN;

  /** How a value is written for people, and the width that most values need. */
  private enum Unit {
    PLAIN(0, AxisLayout::plain),
    INSTANT(20, AxisLayout::plain),
    COUNT(5, value -> TextFormat.decimal(value, 0)),
    WHOLE(0, value -> TextFormat.decimal(value, 0)),
    SIZE(7, value -> Sizes.exact(Math.round(value))),
    NUMBER(9, TextFormat::number),
    MEBIBYTES(9, value -> TextFormat.number(value / (1 << 20))),
    RATIO(5, value -> TextFormat.decimal(value, value < 0.1 ? 3 : 2)),
    MICROSECONDS(8, nanos -> TextFormat.decimal(nanos / 1000, 2)),
    MILLISECONDS(0, seconds -> TextFormat.decimal(seconds * 1000, 0));

    final int width;

    @SuppressWarnings("ImmutableEnumChecker") // the functions have no state
    final DoubleFunction<String> format;

    Unit(int width, DoubleFunction<String> format) {
      this.width = width;
      this.format = format;
    }
  }

  private final String id = name().toLowerCase(Locale.ROOT);
  private final String title;
  private final Unit unit;

  Key() {
    title = id;
    unit = Unit.PLAIN;
  }

  Key(String title, Unit unit) {
    this.title = title;
    this.unit = unit;
  }

  /** Returns its name in JSON and CSV. */
  public String id() {
    return id;
  }

  /** Returns its heading in a table, with the unit. */
  public String title() {
    return title;
  }

  /** Writes a value in the unit of the title. */
  public String format(double value) {
    return unit.format.apply(value);
  }

  /** Writes a result's value in the unit of the title. */
  public String of(Fields result) {
    return result.get(this) instanceof Number number
        ? format(number.doubleValue())
        : String.valueOf(result.get(this));
  }

  /** Returns its column of a table. */
  public Column column() {
    return new Column(title, unit.width, id, this::of);
  }
}
