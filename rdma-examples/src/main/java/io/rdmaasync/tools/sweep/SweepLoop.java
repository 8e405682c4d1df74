package io.rdmaasync.tools.sweep;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Report;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * Measures every point of a sweep, for the bandwidth and the latency commands alike.
 *
 * <ol>
 *   <li>A round runs one {@link Trial} of each point, in order. {@code --repeat} sets the number of
 *       rounds. With {@code --compare-tcp}, one on plain sockets follows each.
 *   <li>After each trial the ends agree on whether any of them got Ctrl-C.
 *   <li>In the last round, each point's median run is reported as soon as its trial ends.
 *   <li>After a failure or Ctrl-C, the remaining points report the runs that they have had.
 * </ol>
 *
 * <p>The runs of one point are spread over the whole sweep. So if the machine is slow for a while,
 * that widens the range of every point a little, and does not spoil the median of one.
 */
final class SweepLoop {
  private final Session session;
  private final List<SweepPoint> points;
  private final int rounds;
  private final ResultView view;
  private final ResultPrinter printer;
  private final Consumer<Fields> checkThreshold;
  private final List<Repeats> runs;
  private final List<Repeats> tcpRuns;
  private final List<Fields> results = new ArrayList<>();

  SweepLoop(
      Session session,
      List<SweepPoint> points,
      int rounds,
      ResultView view,
      ResultPrinter printer,
      Consumer<Fields> checkThreshold) {
    this.session = session;
    this.points = points;
    this.rounds = rounds;
    this.view = view;
    this.printer = printer;
    this.checkThreshold = checkThreshold;
    runs = points.stream().map(_ -> new Repeats(view)).toList();
    tcpRuns = points.stream().map(_ -> new Repeats(view)).toList();
  }

  void run(UnaryOperator<QueuePair> interceptor) throws Exception {
    int at = 0;
    try {
      for (int round = 0; round < rounds; round++) {
        for (at = 0; at < points.size(); at++) {
          measure(at, round, false, interceptor);
          if (points.get(at).tcp() != null) {
            measure(at, round, true, interceptor);
          }
        }
      }
    } finally {
      session.console().progress().stage("");
      // This loop has work to do only after a failure or Ctrl-C.
      while (results.size() < points.size() && runs.get(results.size()).count() > 0) {
        printer.print(report(figures(results.size())));
      }
      printer.end();
      if (at < points.size()) {
        session.report().context().putAll(points.get(at).settings());
      }
    }
  }

  /**
   * Measures the only point again and again on the same connections, and writes each result at
   * once. Ctrl-C is the normal end, and the pass that it cuts short is not reported.
   */
  void runUntilStopped(UnaryOperator<QueuePair> interceptor) throws Exception {
    Report report = session.report();
    report.context().putAll(points.getFirst().settings());
    try (FarEnd farEnd = points.getFirst().farEnd().get()) {
      var trial = new Trial(session.console(), session.device().info(), farEnd, interceptor);
      do {
        Trial.Outcome outcome = trial.measure();
        if (outcome.complete()) {
          Fields result = report.add(outcome.figures());
          checkThreshold.accept(result);
          printer.print(result);
          report.publish();
        }
      } while (!session.agreeToStop());
    } finally {
      printer.end();
    }
  }

  private void measure(int index, int round, boolean tcp, UnaryOperator<QueuePair> interceptor)
      throws Exception {
    session.console().progress().stage(stage(index, round, tcp));
    SweepPoint point = points.get(index);
    boolean lastOfPoint = round == rounds - 1 && (tcp || point.tcp() == null);
    try (FarEnd farEnd = (tcp ? requireNonNull(point.tcp()) : point.farEnd()).get()) {
      Trial.Outcome outcome =
          new Trial(session.console(), session.device().info(), farEnd, interceptor).measure();
      if (outcome.complete()) {
        (tcp ? tcpRuns : runs).get(index).add(outcome.figures());
        if (lastOfPoint) {
          Fields result = report(figures(index));
          checkThreshold.accept(result);
          printer.print(result);
        }
      } else if (!tcp && (rounds == 1 || (round == 0 && index == 0))) {
        // A run that was cut short is reported only where no median would mix it with whole runs.
        Fields result = report(outcome.figures());
        Report.mark(result, session.interruption());
        printer.print(result);
      }
      boolean stop = session.agreeToStop();
      if (!outcome.complete() || (stop && !(lastOfPoint && index == points.size() - 1))) {
        throw session.interruption();
      }
    }
  }

  /** Returns what stands for a point's runs so far, with that of TCP's if there are any. */
  private Fields figures(int index) {
    Fields figures = runs.get(index).summary(rounds);
    if (tcpRuns.get(index).count() == 0) {
      return figures;
    }
    // A socket has no depth and no queue pairs.
    Fields tcp =
        new Fields()
            .putAll(points.get(index).settings())
            .put(Key.DEPTH, null)
            .put(Key.QPS, null)
            .putAll(tcpRuns.get(index).summary(rounds));
    Key main = view.main();
    return figures
        .put(Key.TCP, tcp)
        .put(
            Key.TCP_RATIO,
            figures.has(main) && tcp.has(main) ? figures.number(main) / tcp.number(main) : null);
  }

  /** Adds the result of the next point that has none. */
  private Fields report(Fields figures) {
    Report report = session.report();
    report.context().putAll(points.get(results.size()).settings());
    Fields result = report.add(figures);
    view.compare(result, results);
    results.add(result);
    return result;
  }

  private String stage(int point, int round, boolean tcp) {
    var stage = new StringJoiner(", ");
    if (rounds > 1) {
      stage.add("round " + (round + 1) + " of " + rounds);
    }
    if (points.size() > 1) {
      stage.add("point " + (point + 1) + " of " + points.size());
    }
    return (tcp ? stage.add("TCP") : stage).toString();
  }
}
