package io.rdmaasync.tools.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Point;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Section.Series;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class FormatsTest {
  private static final String NASTY = "</style><script>alert('x')</script>\"&\033[2J";

  @Test
  void csvQuotesTextAndDefusesFormulas() {
    var first = new Fields().put("a", "=cmd()").put("b", -1.5e-7).put("list", List.of(1));
    var second = new Fields().put("a", "x,\"y\"\nz").put("port", Map.of("err", 2));
    assertThat(Csv.of(List.of(first, second)))
        .isEqualTo("a,b,port.err\n'=cmd(),-0.00000015,\n\"x,\"\"y\"\"\nz\",,2\n");
  }

  @Test
  void jsonIsOneLineOfAsciiThatReadsBack() {
    String text = NASTY + "\n\u2028é";
    String json = new Fields().put("text", text).put("rate", Double.NaN).toString();
    assertThat(json).matches("[ -~]+");
    assertThat(Json.readObject(json)).isEqualTo(Map.of("text", text));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "null", "[]", "{\"a\":", "{\"a\":[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]}"})
  void jsonRefusesWhatIsNoShallowObject(String text) {
    assertThatIllegalArgumentException().isThrownBy(() -> Json.readObject(text));
  }

  @Test
  void gettersCheckTypeRangeAndLength() {
    var fields =
        Fields.of(Json.readObject("{\"n\":-1,\"x\":1.5,\"list\":[1,2,null],\"big\":1e999}"));
    assertThatIllegalArgumentException().isThrownBy(() -> fields.count("n"));
    assertThatIllegalArgumentException().isThrownBy(() -> fields.count("x"));
    assertThatIllegalArgumentException().isThrownBy(() -> fields.text("absent"));
    assertThatIllegalArgumentException().isThrownBy(() -> fields.counts("list", 2));
    assertThatIllegalArgumentException().isThrownBy(() -> fields.counts("list", 3));
    assertThatIllegalArgumentException().isThrownBy(() -> fields.number("big"));
  }

  @Test
  void textStaysTextEverywhereOnThePage() {
    var result = new Fields().put("device", NASTY).put("error", NASTY).put("peer_host", NASTY);
    var axis = new Axis(NASTY, Scale.LINEAR, _ -> NASTY);
    var line = new Series(NASTY, List.of(new Point(1, 1)));
    List<Section> sections =
        List.of(
            new Section.Headline(List.of(new Section.Figure(NASTY, NASTY, NASTY))),
            new Section.Plot(NASTY, axis, axis, List.of(line, line)),
            new Section.Rows(
                NASTY, new Table(List.of(Column.text(NASTY, 0, "device"))), List.of(result)));

    String page =
        HtmlPage.of(
            NASTY,
            new Fields().put(NASTY, NASTY),
            new Fields().put(NASTY, NASTY),
            List.of(result),
            sections);

    assertThat(page).doesNotContain("<script", "\033", "\"&\"").contains("&lt;script&gt;");
    assertThat(page)
        .containsOnlyOnce("</style>")
        .doesNotContainPattern("(src|href)=|url\\(|@import");
  }

  @ParameterizedTest
  @EnumSource(Scale.class)
  void everyPointAndTickLiesOnItsAxis(Scale scale) {
    var axis = Axis.of("", scale);
    for (double[] values : new double[][] {{1}, {0.003, 99.99}, {3, 5, 64}, {-4, 0, 7}, {0, 50}}) {
      double[] shown = DoubleStream.of(values).filter(v -> AxisLayout.shows(axis, v)).toArray();
      var ruler = new AxisLayout(axis, DoubleStream.of(shown).summaryStatistics());
      assertThat(ruler.ticks()).hasSizeBetween(2, 10).isSorted();
      DoubleStream.concat(DoubleStream.of(shown), ruler.ticks().stream().mapToDouble(t -> t))
          .forEach(value -> assertThat(ruler.position(value)).isBetween(-1e-6, 1 + 1e-6));
    }
  }
}
