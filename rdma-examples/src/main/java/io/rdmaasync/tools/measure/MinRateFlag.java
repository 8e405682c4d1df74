package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.math.BigDecimal;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flag {@code --min-gbps}, as a picocli mixin. */
@FlagGroup(FlagGroup.Kind.OUTPUT)
public final class MinRateFlag {
  @Option(
      names = "--min-gbps",
      paramLabel = "GBIT/S",
      description = "Exit with 3 if a result is slower than this.")
  private @Nullable Double gigabits;

  /** Refuses a value that makes no sense. */
  public void check() {
    Usage.require(
        gigabits == null || (gigabits >= 0 && Double.isFinite(gigabits)),
        "--min-gbps must be a number from 0");
  }

  /** Says how a result misses the rate, if it does; {@code where} names it after its figure. */
  public Optional<String> miss(Fields result, String where) {
    double measured = result.number(Key.GIGABITS_PER_SECOND);
    if (gigabits == null || measured >= gigabits) {
      return Optional.empty();
    }
    return Optional.of(
        "%s Gbit/s %s is below --min-gbps %s"
            .formatted(
                TextFormat.number(measured),
                where,
                BigDecimal.valueOf(gigabits).stripTrailingZeros().toPlainString()));
  }
}
