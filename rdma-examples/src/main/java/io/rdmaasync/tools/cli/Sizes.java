package io.rdmaasync.tools.cli;

import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * Parses and formats sizes in bytes. {@code 4k} and {@code 2MiB} are binary, {@code 2MB} decimal.
 */
public final class Sizes implements ITypeConverter<Long> {
  private static final Pattern FORM =
      Pattern.compile("(\\d{1,19}(?:\\.\\d{1,9})?) ?(?:b|([kmgt])(i?b|i)?)?");
  private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB");

  @Override
  public Long convert(String text) {
    return parse(text);
  }

  /** Reads a size, or throws picocli's exception for a bad value. */
  public static long parse(String text) {
    var match = FORM.matcher(text.toLowerCase(Locale.ROOT));
    if (!match.matches()) {
      throw new TypeConversionException("'" + text + "' is not a size; write 64, 4k or 2MiB");
    }
    int power = match.group(2) == null ? 0 : "kmgt".indexOf(match.group(2)) + 1;
    var unit = BigDecimal.valueOf("b".equals(match.group(3)) ? 1000 : 1024).pow(power);
    try {
      return new BigDecimal(match.group(1)).multiply(unit).longValueExact();
    } catch (ArithmeticException e) {
      throw new TypeConversionException("'" + text + "' is too large, or not whole bytes");
    }
  }

  /** Returns a size in the largest binary unit that divides it: {@code 2 MiB}, {@code 1,500 B}. */
  public static String exact(long bytes) {
    int power = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, 4);
    return TextFormat.count(bytes >> (10 * power)) + " " + UNITS.get(power);
  }

  /** Returns a size to one decimal: {@code 1.5 GiB}. */
  public static String rounded(double bytes) {
    int power = Math.clamp(Math.getExponent(bytes) / 10, 0, 4);
    return TextFormat.decimal(bytes / Math.pow(1024, power), power == 0 ? 0 : 1)
        + " "
        + UNITS.get(power);
  }
}
