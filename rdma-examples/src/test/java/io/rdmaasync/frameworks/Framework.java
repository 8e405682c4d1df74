package io.rdmaasync.frameworks;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * A framework that bin/lib/frameworks.sh has fetched, with the Netty that it ships with. Its
 * programs are in src/test/frameworks, and use nothing of this library.
 */
public enum Framework {
  NETTY,
  NETTY_OLDEST,
  NETTY41,
  SPARK,
  FLIGHT,
  REACTOR,
  VERTX;

  public static final Path ROOT = Path.of(requireNonNull(System.getProperty("rdma.root")));
  public static final Path AGENT = ROOT.resolve("rdma-async/target/rdma-async-agent.jar");
  private static final Path FOLDERS = ROOT.resolve("target/frameworks");
  private static final Path SOURCE = ROOT.resolve("rdma-examples/src/test/frameworks");

  /** Returns the flags that put a program on the software device. */
  public static List<String> agentFlags(Path jar, String peers) {
    return List.of(
        "-javaagent:" + jar, "-Dio.rdmaasync.peers=" + peers, "-Dio.rdmaasync.device=soft");
  }

  public Path folder() {
    return FOLDERS.resolve(name().toLowerCase(Locale.ROOT));
  }

  String classPath() {
    return folder().resolve("classes") + ":" + folder().resolve("jars") + "/*";
  }

  /** Returns a program's command. It keeps its files in {@code work}, and later flags win. */
  public ProcessBuilder command(Path work, List<String> flags, Object... mainAndArguments) {
    String javaHome = System.getProperty("java.home");
    var words = new ArrayList<String>();
    words.add(Path.of(javaHome, "bin", "java").toString());
    // Netty alone needs no package opened, so its programs show that the agent needs no such flag.
    boolean isBare = this == NETTY || this == NETTY_OLDEST;
    sharedFlags().stream()
        .filter(flag -> !isBare || !flag.matches("--add-opens.*|.*tryReflection.*"))
        .forEach(words::add);
    words.add("-Djdk.net.hosts.file=" + FOLDERS.resolve("hosts"));
    words.add("-Dlog4j2.configurationFile=" + SOURCE.resolve("spark/log4j2.properties"));
    words.add("-Djava.io.tmpdir=" + work);
    words.addAll(List.of("-cp", classPath()));
    words.addAll(flags);
    Arrays.stream(mainAndArguments).map(Object::toString).forEach(words::add);
    var program = new ProcessBuilder(words).directory(work.toFile());
    program.environment().put("JAVA_HOME", javaHome);
    program.environment().put("SPARK_HOME", SPARK.folder().toString());
    program.environment().put("SPARK_SCALA_VERSION", "2.13");
    program.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    return program;
  }

  private static List<String> sharedFlags() {
    try {
      return Files.readAllLines(SOURCE.resolve("jvm-flags")).stream()
          .filter(line -> !line.startsWith("#"))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
