package io.rdmaasync.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Runs Jazzer in a child JVM. By default the run is short and seeded; {@code
 * -Drdma.fuzz.seconds=600} makes it a real one.
 */
public final class Fuzz {
  private static final int QUICK_RUNS = 20_000;
  private static final int PATIENCE_SECONDS = 120;

  private Fuzz() {}

  /**
   * Fuzzes the target's {@code public static void fuzzerTestOneInput(byte[])}, guided by the
   * coverage of its package, and fails with the finding and its input.
   */
  public static void run(Class<?> target, List<byte[]> seeds, Path scratch)
      throws IOException, InterruptedException {
    Path corpus = Files.createDirectory(scratch.resolve("corpus"));
    for (int i = 0; i < seeds.size(); i++) {
      Files.write(corpus.resolve("seed-" + i), seeds.get(i));
    }
    int seconds = Integer.getInteger("rdma.fuzz.seconds", 0);
    Path log = scratch.resolve("log");
    ProcessBuilder command =
        Jvm.of(
            "com.code_intelligence.jazzer.Jazzer",
            "--target_class=" + target.getName(),
            "--instrumentation_includes=" + target.getPackageName() + ".**",
            "--custom_hook_includes=" + target.getPackageName() + ".**",
            "-seed=" + (seconds == 0 ? 1 : 0),
            seconds == 0 ? "-runs=" + QUICK_RUNS : "-max_total_time=" + seconds,
            "-max_len=16384",
            corpus.toString());
    // Linux counts this JVM's peak memory for a process that it starts, but not for that one's
    // child. The fuzzer limits its own peak, so a shell stands between the two.
    command.command().addAll(0, List.of("sh", "-c", "\"$@\"; exit $?", "-"));
    Process jazzer =
        command
            .directory(scratch.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      boolean ended = jazzer.waitFor(seconds + PATIENCE_SECONDS, TimeUnit.SECONDS);
      String output = Files.readString(log);
      assertThat(ended && jazzer.exitValue() == 0).as(output).isTrue();
      assertThat(output).containsPattern("Done \\d+ runs");
      if (seconds > 0) {
        output.lines().filter(line -> line.matches(".*(DONE|Done).*")).forEach(System.out::println);
      }
    } finally {
      jazzer.descendants().forEach(ProcessHandle::destroyForcibly);
      jazzer.destroyForcibly();
    }
  }
}
