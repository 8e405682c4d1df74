package io.rdmaasync.stress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import org.testcontainers.DockerClientFactory;

/**
 * An image of this JDK, cat, the libraries that they need, and the tools' jar. Nothing is pulled.
 */
final class LocalImage implements AutoCloseable {
  static final String CAT = "/bin/cat";
  static final String CLASSES = "/classes/";

  private static final Path JDK = Path.of(System.getProperty("java.home"));
  private static final Path JAVA = JDK.resolve("bin/java");
  private static final Path JAR =
      Path.of(System.getProperty("rdma.root"), "rdma-examples/target/rdma-async-tools.jar");

  private final String name = "rdma-async-test-" + UUID.randomUUID();

  LocalImage() throws IOException, InterruptedException {
    var command =
        new ArrayList<>(List.of("tar", "-c", "-C", "/", "--dereference", "--hard-dereference"));
    for (String unused : List.of("src.zip", "ct.sym", "cacerts", "classes_*.jsa")) {
      command.add("--exclude=" + unused);
    }
    var files =
        new ArrayList<>(List.of(JAR, JAVA, Path.of(CAT), JDK.resolve("lib"), JDK.resolve("conf")));
    files.addAll(systemLibraries());
    files.forEach(file -> command.add(file.toString().substring(1)));
    var pipeline =
        List.of(
            new ProcessBuilder(command).redirectError(Redirect.INHERIT),
            new ProcessBuilder("docker", "import", "-", name).redirectError(Redirect.INHERIT));
    for (Process step : ProcessBuilder.startPipeline(pipeline)) {
      assertThat(step.waitFor()).as("an exit code of tar | docker import").isZero();
    }
  }

  String name() {
    return name + ":latest";
  }

  /** Returns the command that runs a tool in the image. */
  String[] tool(String arguments) {
    var command =
        new ArrayList<>(
            List.of(JAVA.toString(), "-XX:TieredStopAtLevel=1", "-jar", JAR.toString()));
    command.addAll(List.of(arguments.split(" ")));
    return command.toArray(String[]::new);
  }

  /** Returns the command that runs a class which was copied under {@link #CLASSES}. */
  String[] program(Class<?> main, String... arguments) {
    var command =
        new ArrayList<>(
            List.of(
                JAVA.toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                JAR + ":" + CLASSES,
                main.getName()));
    command.addAll(List.of(arguments));
    return command.toArray(String[]::new);
  }

  @Override
  public void close() {
    DockerClientFactory.instance().client().removeImageCmd(name()).withForce(true).exec();
  }

  private static List<Path> systemLibraries() throws IOException {
    var ldd =
        new ProcessBuilder(
            "ldd", CAT, JAVA.toString(), JDK + "/lib/server/libjvm.so", JDK + "/lib/libzip.so");
    try (var output = ldd.redirectError(Redirect.INHERIT).start().getInputStream()) {
      return Pattern.compile("(/\\S+) \\(0x")
          .matcher(new String(output.readAllBytes(), UTF_8))
          .results()
          .map(match -> Path.of(match.group(1)))
          .filter(library -> !library.startsWith(JDK))
          .distinct()
          .toList();
    }
  }
}
