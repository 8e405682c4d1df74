package io.rdmaasync.tools.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class ValuesTest {
  @ParameterizedTest
  @CsvSource({
    "64,64",
    "64B,64",
    "4k,4096",
    "4K,4096",
    "4KiB,4096",
    "2MiB,2097152",
    "2m,2097152",
    "2MB,2000000",
    "1.5k,1536",
    "5GiB,5368709120",
    "1t,1099511627776"
  })
  void readsSizes(String text, long bytes) {
    assertThat(Sizes.parse(text)).isEqualTo(bytes);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "k", "-1", "1.5", "2x", "4kk", "1e3", "99999999999t", "0x10"})
  void refusesWhatIsNoSize(String text) {
    assertThatThrownBy(() -> Sizes.parse(text))
        .isInstanceOf(TypeConversionException.class)
        .hasMessageContaining("'" + text + "'");
  }

  @Test
  void writesSizesWithoutLosingAByte() {
    assertThat(Sizes.exact(2 << 20)).isEqualTo("2 MiB");
    assertThat(Sizes.exact((2 << 20) + 1)).isEqualTo("2,097,153 B");
    assertThat(Sizes.exact(0)).isEqualTo("0 B");
    assertThat(Sizes.rounded(1.5 * (1 << 30))).isEqualTo("1.5 GiB");
    assertThat(Sizes.rounded(0)).isEqualTo("0 B");
  }

  @Test
  void readsTimes() {
    assertThat(new Durations().convert("0.5")).isEqualTo(Duration.ofMillis(500));
    assertThat(new Durations().convert("250ms")).isEqualTo(Duration.ofMillis(250));
    assertThat(new Durations().convert("2m")).isEqualTo(Duration.ofMinutes(2));
    assertThat(new Durations.Microseconds().convert("1.5")).isEqualTo(Duration.ofNanos(1500));
    assertThatThrownBy(() -> new Durations().convert("-1")).hasMessageContaining("not a time");
    assertThatThrownBy(() -> new Durations().convert("9999999h")).hasMessageContaining("a year");
  }

  @Test
  void aRangeDoublesAndEndsWithItsEnd() {
    assertThat(new SweepValues.OfSizes().convert("1k..5k,7").values())
        .containsExactly(1024L, 2048L, 4096L, 5120L, 7L);
    assertThat(new SweepValues.OfCounts().convert("4")).isEqualTo(SweepValues.of(4));
    assertThat(new SweepValues.OfCounts().convert("4..4").several()).isTrue();
    assertThat(new SweepValues.OfSizes().convert("1..9223372036854775807").values()).hasSize(64);
  }

  @ParameterizedTest
  @ValueSource(strings = {"8..4", "0..4", "1,,2", "1..", "1..2..4", "4k"})
  void refusesWhatIsNoSweep(String text) {
    assertThatThrownBy(() -> new SweepValues.OfCounts().convert(text))
        .isInstanceOf(TypeConversionException.class);
  }

  @Test
  void numbersKeepFiveDigits() {
    assertThat(TextFormat.number(1234567.8)).isEqualTo("1,234,568");
    assertThat(TextFormat.number(12.345678)).isEqualTo("12.346");
    assertThat(TextFormat.number(0.000012345678)).isEqualTo("0.000012346");
  }

  @Test
  void foreignTextCannotDriveATerminal() {
    assertThat(TextFormat.oneLine("a\r\n  b\033[2J\u202e\n")).isEqualTo("a b?[2J?");
    assertThat(TextFormat.oneLine(" ".repeat(1 << 20) + "x")).hasSizeLessThan(2100);
  }
}
