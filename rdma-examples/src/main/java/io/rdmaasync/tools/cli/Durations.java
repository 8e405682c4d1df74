package io.rdmaasync.tools.cli;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Map;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * Parses and formats times: {@code 10} or {@code 0.5} in seconds, or with a unit, as in {@code
 * 250ms}. Every flag of type {@link Duration} is parsed by this class.
 */
public final class Durations implements ITypeConverter<Duration> {
  private static final Pattern FORM =
      Pattern.compile("(\\d{1,18}(?:\\.\\d{1,9})?|\\.\\d{1,9}) ?(ns|us|ms|s|m|h)?");
  private static final Duration LONGEST = Duration.ofDays(365);
  private static final Map<String, Long> NANOS =
      Map.of(
          "ns", 1L,
          "us", 1_000L,
          "ms", 1_000_000L,
          "s", 1_000_000_000L,
          "m", 60_000_000_000L,
          "h", 3_600_000_000_000L);

  @Override
  public Duration convert(String text) {
    return parse(text, "s");
  }

  /** Reads a time in which a bare number has the given unit. */
  public static Duration parse(String text, String bareUnit) {
    var match = FORM.matcher(text);
    if (!match.matches()) {
      throw new TypeConversionException(
          "'" + text + "' is not a time; write a number and one of ns, us, ms, s, m and h");
    }
    long unit = NANOS.getOrDefault(match.group(2) == null ? bareUnit : match.group(2), 1L);
    var nanos = new BigDecimal(match.group(1)).multiply(BigDecimal.valueOf(unit));
    if (nanos.compareTo(BigDecimal.valueOf(LONGEST.toNanos())) > 0) {
      throw new TypeConversionException("'" + text + "' is more than a year");
    }
    return Duration.ofNanos(nanos.longValue());
  }

  /** Returns a time in seconds, with no digit lost. */
  public static double seconds(Duration time) {
    return time.toNanos() / 1e9;
  }

  /** Returns a time as people write it: {@code 0.5 s}. */
  public static String format(Duration time) {
    return BigDecimal.valueOf(time.toNanos(), 9).stripTrailingZeros().toPlainString() + " s";
  }

  /** Reads a latency, in which a bare number is in microseconds. */
  public static final class Microseconds implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      return parse(text, "us");
    }
  }
}
