package io.rdmaasync.tools.cli;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Parses a count: {@code 5000}, or {@code 5k}, {@code 1.5M} and {@code 1G} in powers of 1,000. */
public final class Counts implements ITypeConverter<Long> {
  private static final Pattern FORM =
      Pattern.compile("(-?\\d{1,19})|(\\d{1,19}(?:\\.\\d{1,9})?)([kmg])");

  @Override
  public Long convert(String text) {

    var match = FORM.matcher(text.toLowerCase(Locale.ROOT));
    if (!match.matches()) {
      throw new TypeConversionException(
          "'" + text + "' is not a whole number; write 5000, 5k or 2M");
    }
    try {
      return match.group(1) != null
          ? new BigDecimal(match.group(1)).longValueExact()
          : new BigDecimal(match.group(2))
              .scaleByPowerOfTen(3 * ("kmg".indexOf(match.group(3)) + 1))
              .longValueExact();
    } catch (ArithmeticException e) {
      throw new TypeConversionException("'" + text + "' is too large, or not a whole number");
    }
  }
}
