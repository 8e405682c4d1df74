package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.measure.Rates;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.sweep.Pass;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Builds the keys of a bandwidth result. */
final class BandwidthFields {
  private static final int MAX_INTERVALS = 100;

  private BandwidthFields() {}

  static Fields settings(Workload load, QueuePairOptions options, int pollers) {
    return new Fields()
        .put(Key.VERIFIED, load.verify())
        .put(Key.QUEUE_DEPTH, options.sendDepth())
        .put(Key.POLLERS, pollers);
  }

  /** Returns the result of directions that ran at the same time. */
  static Pass.Result result(Workload load, List<DirectionTotals> directions) {
    return new Pass.Result(
        new WarmUp.Totals(messages(directions), nanos(directions)),
        directions.stream().anyMatch(direction -> direction.totals().cutShort()),
        () -> totals(load, directions).putAll(details(load, directions)));
  }

  private static Fields totals(Workload load, List<DirectionTotals> directions) {
    return rates(load, messages(directions), nanos(directions));
  }

  private static Fields details(Workload load, List<DirectionTotals> directions) {
    var clients = split(load, directions, Key.CLIENT, DirectionTotals::peer);
    boolean manyClients = clients.size() > 1;
    var workers = new ArrayList<Fields>();
    for (DirectionTotals direction : directions) {
      for (int w = 0; w < load.workers(); w++) {
        workers.add(
            new Fields()
                .put(Key.CLIENT, manyClients ? direction.peer() : null)
                .put(Key.DIRECTION, load.bidirectional() ? direction.direction() : null)
                .put(Key.WORKER, w)
                .putAll(rates(load, direction.totals().messages(w), direction.totals().nanos(w))));
      }
    }
    return new Fields()
        .put(Key.PER_CLIENT, manyClients ? clients : null)
        .put(
            Key.PER_DIRECTION,
            load.bidirectional()
                ? split(load, directions, Key.DIRECTION, DirectionTotals::direction)
                : null)
        .put(Key.PER_WORKER, workers)
        .put(Key.TIMELINE, timeline(load, directions));
  }

  private static Fields rates(Workload load, long messages, long nanos) {
    return rates(load.size(), messages, nanos / 1e9);
  }

  static Fields rates(long size, long messages, double seconds) {
    Fields rates = Rates.of(size, messages, seconds);
    Object perSecond = rates.get(Key.MESSAGES_PER_SECOND);
    // The bandwidth commands' CSV has this column after the other rates.
    return rates.put(Key.MESSAGES_PER_SECOND, null).put(Key.MESSAGES_PER_SECOND, perSecond);
  }

  private static List<Fields> split(
      Workload load,
      List<DirectionTotals> directions,
      Key key,
      Function<DirectionTotals, String> by) {
    return directions.stream()
        .collect(Collectors.groupingBy(by, LinkedHashMap::new, Collectors.toList()))
        .entrySet()
        .stream()
        .map(group -> new Fields().put(key, group.getKey()).putAll(totals(load, group.getValue())))
        .toList();
  }

  /** Returns the rate in equal intervals, each named by its end. */
  private static List<Fields> timeline(Workload load, List<DirectionTotals> directions) {
    int samples =
        directions.stream().mapToInt(direction -> direction.totals().samples()).max().orElse(0);
    int intervals = Math.clamp(samples, 1, MAX_INTERVALS);
    double step = (double) nanos(directions) / intervals;
    var points = new ArrayList<Fields>();
    double before = 0;
    for (int i = 1; i <= intervals; i++) {
      double end = i * step;
      double after =
          directions.stream().mapToDouble(direction -> direction.totals().messagesAt(end)).sum();
      double rate = (after - before) * (double) load.size() * 1e9 / step;
      points.add(new Fields().put(Key.SECONDS, end / 1e9).put(Key.BYTES_PER_SECOND, rate));
      before = after;
    }
    return points;
  }

  private static long messages(List<DirectionTotals> directions) {
    return directions.stream().mapToLong(direction -> direction.totals().messages()).sum();
  }

  private static long nanos(List<DirectionTotals> directions) {
    return directions.stream().mapToLong(direction -> direction.totals().nanos()).max().orElse(0);
  }
}
