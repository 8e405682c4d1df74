import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.Success$;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import scala.Tuple2;

/**
 * A shuffle between two executor JVMs on this host, whose reducers check every byte. The arguments
 * are steps: {@code shuffle}, then perhaps {@code fetch}, {@code pause} or {@code kill}, each of
 * which fetches it again; {@code anew}, which shuffles once a killed executor is replaced; or
 * {@code turns}, for the benchmark. Spark reads its own properties.
 */
public final class SparkShuffle extends SparkListener {
  private static final int RECORD_BYTES = 64 << 10;
  private static final int RECORDS = 6400;
  private static final int PARTITIONS = 8;
  private static final int PAUSE_SECONDS = 15;

  /** What one reducer saw. The counter is its executor's, from that JVM's start. */
  private record Reduced(long process, long rdmaBytes, List<Integer> keys)
      implements Serializable {}

  private final JavaSparkContext spark = new JavaSparkContext(settings());
  private final Map<Long, Long> rdmaBytesByProcess = new HashMap<>();
  private final AtomicLong remoteBytes = new AtomicLong();
  private final AtomicLong bytesToDisk = new AtomicLong();
  private final AtomicLong waitMillis = new AtomicLong();
  private final AtomicLong failedTasks = new AtomicLong();
  private final AtomicLong lostExecutors = new AtomicLong();
  private JavaPairRDD<Integer, byte[]> shuffled;

  public static void main(String[] args) {
    Program.run(() -> new SparkShuffle().run(args));
  }

  private static SparkConf settings() {
    // The executors get the flags of this JVM, and so the agent if this one has it.
    String flags =
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
            .filter(flag -> !flag.startsWith("-Dspark.") && !flag.startsWith("-Xmx"))
            .map(flag -> '"' + flag + '"')
            .collect(Collectors.joining(" "));
    return new SparkConf()
        .setMaster("local-cluster[2,1,1024]")
        .setAppName("shuffle")
        .set("spark.executor.extraJavaOptions", flags)
        .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        // Otherwise executors on one host read each other's files, and use no network.
        .set("spark.shuffle.readHostLocalDisk", "false")
        .set("spark.shuffle.compress", "false")
        .set("spark.shuffle.io.mode", "EPOLL")
        .set("spark.shuffle.io.retryWait", "1s")
        .set("spark.shuffle.reduceLocality.enabled", "false")
        .set("spark.scheduler.minRegisteredResourcesRatio", "1")
        .set("spark.scheduler.maxRegisteredResourcesWaitingTime", "120s")
        .set("spark.cores.max", "2")
        .set("spark.ui.enabled", "false");
  }

  private void run(String[] steps) throws Exception {
    spark.sc().addSparkListener(this);
    try {
      for (String step : steps) {
        if (step.equals("turns")) {
          Program.takeTurns(this::wholeJob);
        } else {
          report(step);
        }
      }
    } finally {
      spark.stop();
    }
  }

  private int wholeJob() {
    shuffle();
    fetch();
    shuffled.rdd().cleanShuffleDependencies(true);
    return 1;
  }

  private void report(String step) throws Exception {
    long before = rdmaBytes();
    long start = System.nanoTime();
    switch (step) {
      case "shuffle" -> shuffle();
      case "anew" -> {
        awaitBothExecutors();
        shuffle();
      }
      case "pause" -> pause(anExecutor());
      case "kill" -> anExecutor().destroyForcibly();
      default -> {}
    }
    fetch();
    long millis = (System.nanoTime() - start) / 1_000_000;
    spark.sc().listenerBus().waitUntilEmpty();
    Counters.print(step, (long) RECORDS * RECORD_BYTES, rdmaBytes() - before);
    System.out.printf(
        "%s: %d ms, %d ms waiting for blocks, %d remote bytes, %d to disk, %d failed tasks, %d lost executors%n",
        step,
        millis,
        waitMillis.getAndSet(0),
        remoteBytes.getAndSet(0),
        bytesToDisk.getAndSet(0),
        failedTasks.getAndSet(0),
        lostExecutors.getAndSet(0));
  }

  /** The list has the driver too. */
  private void awaitBothExecutors() throws InterruptedException {
    while (spark.sc().statusTracker().getExecutorInfos().length < 3) {
      Thread.sleep(100);
    }
  }

  private void shuffle() {
    shuffled =
        spark
            .parallelize(IntStream.range(0, RECORDS).boxed().toList(), PARTITIONS)
            .mapToPair(key -> new Tuple2<>(key, Payload.of(key, RECORD_BYTES)))
            .partitionBy(new HashPartitioner(PARTITIONS));
  }

  private void fetch() {
    List<Reduced> results = shuffled.mapPartitions(SparkShuffle::reduce).collect();
    var keys = results.stream().flatMap(result -> result.keys().stream()).sorted().toList();
    if (!keys.equals(IntStream.range(0, RECORDS).boxed().toList())) {
      throw new IllegalStateException("records were lost or doubled");
    }
    results.forEach(r -> rdmaBytesByProcess.merge(r.process(), r.rdmaBytes(), Math::max));
  }

  private static Iterator<Reduced> reduce(Iterator<Tuple2<Integer, byte[]>> records) {
    var keys = new ArrayList<Integer>();
    records.forEachRemaining(
        record -> {
          Payload.check(Payload.of(record._1(), RECORD_BYTES), record._2());
          keys.add(record._1());
        });
    return List.of(new Reduced(ProcessHandle.current().pid(), Counters.rdmaBytes(), keys))
        .iterator();
  }

  private long rdmaBytes() {
    return rdmaBytesByProcess.values().stream().mapToLong(bytes -> bytes).sum();
  }

  private ProcessHandle anExecutor() {
    return ProcessHandle.current()
        .descendants()
        .filter(process -> rdmaBytesByProcess.containsKey(process.pid()))
        .findFirst()
        .orElseThrow();
  }

  /** The shell that stops the executor also wakes it, whatever becomes of this JVM. */
  private static void pause(ProcessHandle executor) throws Exception {
    String script = "kill -STOP $0 && echo && sleep $1; kill -CONT $0";
    Process shell =
        new ProcessBuilder("sh", "-c", script, "" + executor.pid(), "" + PAUSE_SECONDS).start();
    if (shell.getInputStream().read() < 0) {
      throw new IllegalStateException("could not stop an executor");
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd task) {
    if (task.reason() == Success$.MODULE$) {
      var read = task.taskMetrics().shuffleReadMetrics();
      remoteBytes.addAndGet(read.remoteBytesRead());
      bytesToDisk.addAndGet(read.remoteBytesReadToDisk());
      waitMillis.addAndGet(read.fetchWaitTime());
    } else {
      failedTasks.incrementAndGet();
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved executor) {
    lostExecutors.incrementAndGet();
  }
}
