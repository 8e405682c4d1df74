package io.rdmaasync.tools.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * The values of one setting: {@code 4}, a list as in {@code 1,2,64}, or a range as in {@code
 * 64..8MiB}, which doubles from its start and ends with its end.
 *
 * @param values the values, in the order given
 * @param several whether it was written as a list or a range
 */
public record SweepValues(List<Long> values, boolean several) {
  private static final int MAX_VALUES = 256;

  /** Returns one value. */
  public static SweepValues of(long value) {
    return new SweepValues(List.of(value), false);
  }

  /** Returns this sweep, or refuses it as bad usage if a value is out of range. */
  public SweepValues within(String flag, long min, long max) {
    values.forEach(value -> Usage.range(flag, value, min, max));
    return this;
  }

  /** Returns the greatest value. */
  public long max() {
    return values.stream().mapToLong(Long::longValue).max().orElseThrow();
  }

  private static SweepValues parse(String text, ToLongFunction<String> parser) {
    var values = new ArrayList<Long>();
    for (String item : text.split(",", -1)) {
      String[] ends = item.strip().split("\\.\\.", 2);
      long first = parser.applyAsLong(ends[0]);
      long last = parser.applyAsLong(ends[ends.length - 1]);
      if (ends.length == 2 && (first < 1 || last < first)) {
        throw new TypeConversionException("the range '" + item + "' must rise from 1 or more");
      }
      for (long value = first; value > 0 && value < last; value *= 2) {
        values.add(value);
      }
      values.add(last);
      if (values.size() > MAX_VALUES) {
        throw new TypeConversionException("a sweep has at most " + MAX_VALUES + " values");
      }
    }
    return new SweepValues(List.copyOf(values), text.contains(",") || text.contains(".."));
  }

  /** Reads a sweep of {@link Sizes}. */
  public static final class OfSizes implements ITypeConverter<SweepValues> {
    @Override
    public SweepValues convert(String text) {
      return parse(text, Sizes::parse);
    }
  }

  /** Reads a sweep of whole numbers. */
  public static final class OfCounts implements ITypeConverter<SweepValues> {
    @Override
    public SweepValues convert(String text) {
      return parse(text, OfCounts::count);
    }

    private static long count(String text) {
      if (!text.matches("-?\\d{1,18}")) {
        throw new TypeConversionException(
            "'" + text + "' is not a whole number; write 4, a list (1,2,4) or a range (1..64)");
      }
      return Long.parseLong(text);
    }
  }
}
