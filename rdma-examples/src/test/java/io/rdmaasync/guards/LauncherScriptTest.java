package io.rdmaasync.guards;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** When {@code bin/rdma-async} makes and uses its ahead-of-time cache. A script plays the JVM. */
@Timeout(120)
class LauncherScriptTest {
  private static final String CACHE = "-XX:AOTCache=";
  private static final String JAVA =
      """
      #!/usr/bin/env bash
      case $* in
        *AOTMode=record*) echo >>"$JAVA_HOME/trainings"; echo noise; [[ -z $FAIL_TRAINING ]] ;;
        *AOTMode=create*) for a; do [[ $a != -XX:AOTCache=* ]] || : >"${a#*=}"; done ;;
        *) echo "$*" ;;
      esac
      """;

  @TempDir Path folder;
  private Path root;
  private Path jar;

  @BeforeEach
  void makeABuiltCheckout() throws IOException {
    root = folder.resolve("a checkout");
    for (String script :
        List.of("rdma-async", "lib/common.sh", "lib/tools-jar.sh", "lib/tools-cache.sh")) {
      write("bin/" + script, Files.readString(Checkout.ROOT.resolve("bin/" + script)));
    }
    write("jdk/bin/java", JAVA);
    write("jdk/bin/javac", "");
    write("jdk/release", "JAVA_VERSION=\"25.0.1\"");
    write("pom.xml", "");
    write("rdma-examples/pom.xml", "");
    write("rdma-examples/src/main/Main.java", "");
    jar = write("rdma-examples/target/rdma-async-tools.jar", "");
    dateJar(100);
  }

  @Test
  void trainsOnceForEachJarAndJdk() throws Exception {
    var together = List.of(start(Map.of()), start(Map.of()));
    for (Process each : together) {
      assertThat(output(each)).contains(CACHE);
    }
    assertThat(trainings()).isEqualTo(1);

    dateJar(200);
    assertThat(output(start(Map.of()))).contains(CACHE);
    assertThat(trainings()).isEqualTo(2);

    write("jdk/release", "JAVA_VERSION=\"25.0.2\"");
    assertThat(output(start(Map.of()))).contains(CACHE);
    assertThat(trainings()).isEqualTo(3);
  }

  @Test
  void aFailedTrainingDropsTheOldCacheAndIsNotRepeated() throws Exception {
    assertThat(output(start(Map.of()))).contains(CACHE);
    dateJar(200);
    assertThat(output(start(Map.of("FAIL_TRAINING", "yes")))).doesNotContain(CACHE);
    assertThat(output(start(Map.of()))).doesNotContain(CACHE);
    assertThat(trainings()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"JAVA_OPTS, -Xshare:off", "JDK_JAVA_OPTIONS, -XX:+UseZGC", "RDMA_LAB_TOOLS, fresh"})
  void otherOptionsAndTheLabGoWithoutTheCache(String variable, String value) throws Exception {
    assertThat(output(start(Map.of()))).contains(CACHE);
    assertThat(output(start(Map.of(variable, value)))).doesNotContain("AOT");
  }

  private Path write(String name, String text) throws IOException {
    Path file = root.resolve(name);
    Files.createDirectories(file.getParent());
    assertThat(Files.writeString(file, text).toFile().setExecutable(true)).isTrue();
    return file;
  }

  private void dateJar(int secondsAhead) throws IOException {
    Files.setLastModifiedTime(jar, FileTime.from(Instant.now().plusSeconds(secondsAhead)));
  }

  private int trainings() throws IOException {
    return Files.readAllLines(root.resolve("jdk/trainings")).size();
  }

  private Process start(Map<String, String> variables) throws IOException {
    var builder = new ProcessBuilder("bash", root.resolve("bin/rdma-async").toString(), "devices");
    builder.environment().keySet().retainAll(List.of("PATH"));
    builder.environment().put("JAVA_HOME", root.resolve("jdk").toString());
    builder.environment().putAll(variables);
    return builder.redirectErrorStream(true).start();
  }

  /** Returns the JVM's arguments, which must be all that the script printed. */
  private static String output(Process process) throws InterruptedException {
    List<String> lines = process.inputReader().lines().toList();
    assertThat(process.waitFor()).as("%s", lines).isZero();
    assertThat(lines).singleElement().asString().endsWith("rdma-async-tools.jar devices");
    return lines.getFirst();
  }
}
