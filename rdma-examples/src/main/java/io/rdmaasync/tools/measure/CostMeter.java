package io.rdmaasync.tools.measure;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Table;
import java.lang.management.CompilationMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Measures what a run costs beside its time: CPU, GC pauses, and the port's errors and retries. */
public final class CostMeter {
  /**
   * A concurrent collector also has a bean for its cycles. Those are not pauses, so it is left out.
   */
  private final List<GarbageCollectorMXBean> pausing =
      ManagementFactory.getGarbageCollectorMXBeans().stream()
          .filter(collector -> !collector.getName().endsWith("Cycles"))
          .toList();

  private final PortCounters port;
  private final long startPauses = pauses();
  private final long startPauseMillis = pauseMillis();
  private final long startCompilerMillis = compilerMillis();
  private final long startCpuNanos;
  private final long startNanos;

  private CostMeter(DeviceInfo device) {
    port = PortCounters.read(device);
    startCpuNanos = Machine.system().getProcessCpuTime();
    startNanos = System.nanoTime();
  }

  /** How many cores the process used on average, how many of those the JIT did, and the rest. */
  public record CpuUse(long nanos, double busyCores, double compilingCores, double spareCores) {}

  /** Loads the management classes, which would otherwise delay the first {@link #start}. */
  public static void prepare() {
    Machine.system().getProcessCpuTime();
    ManagementFactory.getGarbageCollectorMXBeans();
    compilerMillis();
  }

  /** Starts the window. */
  public static CostMeter start(DeviceInfo device) {
    return new CostMeter(device);
  }

  /**
   * Returns {@code cpu_percent} (100 is one core), {@code gc_pauses}, {@code gc_pause_seconds} and
   * {@code port_counters}, since the start.
   */
  public Fields read() {
    return new Fields()
        .put(Key.CPU_PERCENT, Math.rint(1000 * cpuUse().busyCores()) / 10)
        .put(Key.GC_PAUSES, pauses() - startPauses)
        .put(Key.GC_PAUSE_SECONDS, (double) (pauseMillis() - startPauseMillis) / 1000)
        .put(Key.PORT_COUNTERS, port.errorsSince());
  }

  /** Returns the use of the CPU since the start. */
  public CpuUse cpuUse() {
    double cpuNanos = (double) (Machine.system().getProcessCpuTime() - startCpuNanos);
    long nanos = Math.max(1, System.nanoTime() - startNanos);
    int cores = Runtime.getRuntime().availableProcessors();
    // The kernel counts CPU time in ticks, so a short run can seem to use more cores than exist.
    double busy = Math.min(cpuNanos / (double) nanos, cores);
    double compiling = (double) (compilerMillis() - startCompilerMillis) * 1e6 / (double) nanos;
    return new CpuUse(nanos, busy, compiling, cores - busy);
  }

  /** Says which port counters of a result moved, or nothing if none did. */
  public static String movedCounters(Fields result) {
    Fields moved = result.object(Key.PORT_COUNTERS);
    return moved.asMap().keySet().stream()
        .map(name -> name + " +" + TextFormat.count(moved.count(name)))
        .collect(Collectors.joining(", "));
  }

  /** Returns the part of an HTML report that lists the counters which moved in these results. */
  public static Section counterRows(List<Fields> results, Function<Fields, String> name) {
    var columns =
        List.of(
            new Column("run", 0, "port_counters", name),
            new Column("counters", 0, "port_counters", CostMeter::movedCounters));
    return new Section.Rows("Port errors and retries", new Table(columns), results);
  }

  static long compilerMillis() {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    return compiler != null && compiler.isCompilationTimeMonitoringSupported()
        ? compiler.getTotalCompilationTime()
        : 0;
  }

  private long pauses() {
    return pausing.stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
  }

  private long pauseMillis() {
    return pausing.stream().mapToLong(GarbageCollectorMXBean::getCollectionTime).sum();
  }
}
