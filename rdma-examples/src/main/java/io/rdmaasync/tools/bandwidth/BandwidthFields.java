package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.Rates;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Fields;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Builds the keys of a bandwidth result. */
final class BandwidthFields {
  private static final int MAX_INTERVALS = 100;

  private BandwidthFields() {}

  /** Adds up directions that ran at the same time. */
  static Fields totals(Workload load, List<DirectionTotals> directions) {
    return rates(load, messages(directions), nanos(directions));
  }

  static WarmUp.Totals done(List<DirectionTotals> pass) {
    return new WarmUp.Totals(messages(pass), nanos(pass));
  }

  static Fields warmUp(WarmUp.Totals done) {
    return new Fields()
        .put("warmup_messages", done.iterations())
        .put("warmup_seconds", done.nanos() / 1e9);
  }

  static Fields details(Workload load, List<DirectionTotals> directions) {
    var clients = split(load, directions, "client", DirectionTotals::peer);
    boolean manyClients = clients.size() > 1;
    var workers = new ArrayList<Fields>();
    for (DirectionTotals direction : directions) {
      for (int w = 0; w < load.workers(); w++) {
        workers.add(
            new Fields()
                .put("client", manyClients ? direction.peer() : null)
                .put("direction", load.bidirectional() ? direction.direction() : null)
                .put("worker", w)
                .putAll(rates(load, direction.totals().messages(w), direction.totals().nanos(w))));
      }
    }
    return new Fields()
        .put("per_client", manyClients ? clients : null)
        .put(
            "per_direction",
            load.bidirectional()
                ? split(load, directions, "direction", DirectionTotals::direction)
                : null)
        .put("per_worker", workers)
        .put("timeline", timeline(load, directions));
  }

  /** Returns the result of a run with another program, in which each end knows its own workers. */
  static Fields ofOneEnd(
      Workload load,
      PassTotals totals,
      ConnectionInfo connection,
      WarmUp.Outcome warmUp,
      CostMeter meter) {
    Fields cost = meter.read();
    var directions = List.of(new DirectionTotals("", "", totals));
    return warmUp
        .judgedBy(meter.cpuUse())
        .addTo(
            ofConnection(connection)
                .putAll(totals(load, directions))
                .putAll(warmUp(warmUp.done()))
                .putAll(cost))
        .put("inline_bytes", connection.inlineBytes())
        .putAll(details(load, directions));
  }

  static Fields ofConnection(ConnectionInfo connection) {
    return new Fields()
        .put("queue_depth", connection.options().sendDepth())
        .put("pollers", 1)
        .put("mtu", connection.mtu());
  }

  private static Fields rates(Workload load, long messages, long nanos) {
    return rates(load.size(), messages, nanos / 1e9);
  }

  static Fields rates(long size, long messages, double seconds) {
    Fields rates = Rates.of(size, messages, seconds);
    Object perSecond = rates.asMap().get("messages_per_second");
    // The bandwidth commands' CSV has this column after the other rates.
    return rates.put("messages_per_second", null).put("messages_per_second", perSecond);
  }

  private static List<Fields> split(
      Workload load,
      List<DirectionTotals> directions,
      String key,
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
      points.add(new Fields().put("seconds", end / 1e9).put("bytes_per_second", rate));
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
