package io.rdmaasync.guards;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Installs a copy of the checkout into a repository of its own, and uses it as a stranger would.
 */
@Tag("consumer")
class ConsumerTest {
  private static final List<String> MODULES = List.of("native-glue", "rdma-async", "rdma-examples");
  private static final String DENY = "--illegal-native-access=deny";
  private static final String CLASS_PATH_FLAG = "--enable-native-access=ALL-UNNAMED";
  private static final String MODULE_PATH_FLAG = "--enable-native-access=io.rdmaasync.glue";

  /** Older Nettys use sun.misc.Unsafe, of which the JVM would warn. */
  private static final String ALLOW_UNSAFE = "--sun-misc-unsafe-memory-access=allow";

  private static final List<Path> LINKS = new ArrayList<>();

  @TempDir static Path folder;
  private static String version;
  private static List<String> installedByTheReadme;
  private static String releaseLog;

  @BeforeAll
  static void installAndBuild() throws Exception {
    borrowThirdPartyArtifacts();
    for (String file : List.of("pom.xml", "LICENSE", ".mvn")) {
      copy(file, "library/" + file);
    }
    for (String module : MODULES) {
      copy(module + "/pom.xml", "library/" + module + "/pom.xml");
      copy(module + "/src/main", "library/" + module + "/src/main");
    }
    Path tests = Files.createDirectories(folder.resolve("library/rdma-examples/src/test/java"));
    for (String name : List.of("FailingTest", "FailingIT")) {
      Files.writeString(
          tests.resolve(name + ".java"),
          "class " + name + " { @org.junit.jupiter.api.Test void fails() { throw new Error(); } }");
    }
    maven(
        "library",
        find("(?m)^\\./mvnw (install.*)$", Checkout.ROOT.resolve("README.md")).split(" ", -1));
    try (var files = Files.walk(folder.resolve("repository/io/rdmaasync"))) {
      installedByTheReadme = files.map(file -> file.getFileName().toString()).toList();
    }

    String dependency =
        find("(?s)(<dependency>.*?</dependency>)", Checkout.ROOT.resolve("docs/guide.md"));
    version = find("<version>(.*?)<", Checkout.ROOT.resolve("pom.xml"));
    copy("rdma-examples/src/test/consumer", "consumer");
    Path pom = folder.resolve("consumer/pom.xml");
    Files.writeString(
        pom, Checkout.read(pom).replace("<!-- The guide's dependency -->", dependency));
    maven("consumer", "package");

    gnupg("gpg", "--batch", "--passphrase", "", "--quick-generate-key", "Test key", "ed25519");
    releaseLog =
        maven(
            "library",
            "-Prelease",
            "-Drepository.url=https://example.org/rdma-async",
            "-DskipTests",
            "deploy");
  }

  private static void gnupg(String... command) throws IOException {
    var builder = new ProcessBuilder(command);
    builder
        .environment()
        .put("GNUPGHOME", Files.createDirectories(folder.resolve("gnupg")).toString());
    Outcome outcome = Running.process(builder).finish();
    assertThat(outcome.exitCode()).as("%s", outcome).isZero();
  }

  @AfterAll
  static void cleanUp() throws IOException {
    for (Path link : LINKS) {
      Files.delete(link);
    }
    gnupg("gpgconf", "--kill", "all");
  }

  @Test
  void theReadmeInstallsOnlyWhatAUserDependsOn() {
    assertThat(installedByTheReadme)
        .contains("rdma-async-" + version + ".jar", "native-glue-" + version + ".jar")
        .noneMatch(name -> name.contains("examples") || name.contains("javadoc"));
  }

  @Test
  void theReleaseBundleHasEachFileWithItsSignatureAndChecksums() throws IOException {
    var files = new ArrayList<>(List.of(inRepository("rdma-async-parent", ".pom")));
    for (String module : List.of("native-glue", "rdma-async")) {
      for (String suffix : List.of(".pom", ".jar", "-sources.jar", "-javadoc.jar")) {
        files.add(inRepository(module, suffix));
      }
    }
    try (var zip = new ZipFile(folder.resolve("library/target/central-bundle.zip").toFile())) {
      List<String> names = zip.stream().map(file -> file.getName()).toList();
      for (String file : files) {
        assertThat(names).contains(file, file + ".asc", file + ".md5", file + ".sha1");
        gnupg(
            "gpg",
            "--verify",
            folder.resolve("library/target/central-bundle/" + file + ".asc").toString());
      }
      assertThat(names).noneMatch(name -> name.matches(".*(maven-metadata|examples).*"));
    }
    assertThat(Checkout.read(installed("rdma-async", ".pom")))
        .contains("<url>https://example.org/rdma-async</url>", "<connection>scm:git:https://");
  }

  @Test
  void skipTestsSkipsTheIntegrationTestsToo() {
    assertThat(folder.resolve("library/rdma-examples/target/test-classes/FailingIT.class"))
        .exists();
    assertThat(releaseLog).doesNotContain("Tests run:");
  }

  @Test
  void runsOnTheClassPath() {
    String path = "target/consumer-1.jar" + File.pathSeparator + "target/dependency/*";
    assertAsksFor(CLASS_PATH_FLAG, java(DENY, "-cp", path, "example.App"));
    assertAsksForNoFlag(java(DENY, CLASS_PATH_FLAG, "-cp", path, "example.App"));
  }

  @Test
  void runsOnTheModulePath() {
    String path = "target/consumer-1.jar" + File.pathSeparator + "target/dependency";
    assertAsksFor(MODULE_PATH_FLAG, java(DENY, "-p", path, "-m", "example/example.App"));
    assertAsksForNoFlag(java(DENY, MODULE_PATH_FLAG, "-p", path, "-m", "example/example.App"));
  }

  @Test
  void runsRelocatedBesideAnOlderNetty() {
    String path = "target/host/*" + File.pathSeparator + "target/relocated.jar";
    Outcome outcome = java(DENY, ALLOW_UNSAFE, "-cp", path, "Host.java");
    assertThat(outcome.out()).startsWith("host: Netty 4.1.");
    assertAsksFor(CLASS_PATH_FLAG, outcome);
  }

  @Test
  void namesNetty41AsTheCause() {
    String path = String.join(File.pathSeparator, "target/host/*", withoutNetty());
    Outcome outcome = java(CLASS_PATH_FLAG, ALLOW_UNSAFE, "-cp", path, "TooOld.java");
    assertThat(outcome.out().lines())
        .hasSize(4)
        .allMatch(line -> line.matches(".*needs Netty 4.2.0 .*netty-transport-4.1.*upgrade.*"));
  }

  /** The library's own tests run here. Netty 4.2.0 closes no sockets with their loop. */
  @Test
  void theChannelsMatchSocketsOnTheOldestNettyThatTheDocsName() {
    String stated =
        find("The oldest that works is \\*\\*(.*?)\\*", Checkout.ROOT.resolve("docs/netty.md"));
    assertThat(folder.resolve("consumer/target/oldest/netty-transport-" + stated + ".Final.jar"))
        .exists();
    var arguments =
        new ArrayList<>(
            List.of(
                CLASS_PATH_FLAG,
                ALLOW_UNSAFE,
                "-XX:TieredStopAtLevel=1",
                "-Djqwik.database=",
                "-cp",
                String.join(File.pathSeparator, "target/oldest/*", withoutNetty()),
                "org.junit.platform.console.ConsoleLauncher",
                "execute",
                "--fail-if-no-tests"));
    for (String test :
        List.of("ConnectParity", "EndingParity", "OptionParity", "FrameworkNeeds", "TcpFallback")) {
      arguments.add("--select-class=io.rdmaasync.netty." + test + "Test");
    }
    Outcome outcome = start(arguments).finishWithin(Duration.ofMinutes(8));
    assertThat(outcome.exitCode()).as("%s", outcome).isZero();
  }

  /** Returns this JVM's class path, which has the library and its tests, less Netty. */
  private static String withoutNetty() {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(entry -> !entry.contains("/io/netty/"))
        .collect(Collectors.joining(File.pathSeparator));
  }

  @Test
  void eachModuleHasSourcesJavadocALicenceAndAPomThatStandsAlone() throws IOException {
    for (String module : MODULES) {
      assertThat(entry(installed(module, ".jar"), "META-INF/LICENSE")).contains("Apache License");
      assertThat(entry(installed(module, "-sources.jar"), "module-info.java"))
          .contains("module io.rdmaasync");
      assertThat(entry(installed(module, "-javadoc.jar"), "index.html")).isNotEmpty();
      assertThat(Checkout.read(installed(module, ".pom")))
          .contains("<name>", "<description>", "Apache-2.0", "The rdma-async maintainers")
          .doesNotContain("<parent>", "${", "<scope>test", "<build>");
    }
    assertThat(
            entry(
                installed("rdma-async", "-javadoc.jar"),
                "io.rdmaasync/io/rdmaasync/QueuePair.html"))
        .contains("fetchAndAdd");
    assertThat(releaseLog).doesNotContain("[WARNING]");
  }

  @Test
  void theToolsJarRunsAloneAndCarriesItsLicences() throws IOException {
    Path jar =
        Files.move(
            folder.resolve("library/rdma-examples/target/rdma-async-tools.jar"),
            folder.resolve("moved tools.jar"));
    assertThat(java(DENY, "-jar", jar.toString(), "echo", "-d", "soft").out().lines())
        .containsExactly("hello");
    assertThat(entry(jar, "META-INF/LICENSE")).contains("Apache License");
    assertThat(entry(jar, "META-INF/LICENSE.txt")).contains("QOS.ch", "Gil Tene");
    assertThat(entry(jar, "META-INF/NOTICE")).contains("Jackson");
    assertThat(entry(jar, "META-INF/THIRD-PARTY.txt")).contains("Netty", "ANTLR");
    try (var zip = new ZipFile(jar.toFile())) {
      assertThat(zip.stream().map(file -> file.getName()).filter(name -> name.endsWith(".class")))
          .as("a further library needs its lines in THIRD-PARTY.txt")
          .allMatch(
              Pattern.compile(
                      "^(META-INF/versions/\\d+/)?(io/(rdmaasync|netty)|org/(HdrHistogram|jspecify|slf4j|tomlj)|picocli|tools/jackson)/")
                  .asPredicate());
    }
  }

  private static void assertAsksFor(String flag, Outcome outcome) {
    assertEachLayerWorked(outcome);
    assertThat(outcome.out()).containsSubsequence("verbs: UNAVAILABLE", flag);
  }

  private static void assertAsksForNoFlag(Outcome outcome) {
    assertEachLayerWorked(outcome);
    assertThat(outcome.out()).contains("verbs: ").doesNotContain("native-access");
  }

  private static void assertEachLayerWorked(Outcome outcome) {
    assertThat(outcome.out())
        .containsSubsequence(
            "IN_PROCESS: hello",
            "SHARED_MEMORY: hello",
            "stream: hello",
            "call: hello",
            "Netty: RDMA");
  }

  /** Links in all of the user's repository but for our group, so that little is downloaded. */
  private static void borrowThirdPartyArtifacts() throws Exception {
    Path jar =
        Path.of(Assertions.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    // The jar is org/assertj/assertj-core/VERSION/FILE.
    Path shared = jar.resolve("../../../../..").normalize();
    linkAllBut("io", shared, folder.resolve("repository"));
    linkAllBut("rdmaasync", shared.resolve("io"), folder.resolve("repository/io"));
  }

  private static void linkAllBut(String name, Path from, Path to) throws IOException {
    Files.createDirectories(to);
    try (var entries = Files.list(from)) {
      for (Path entry : entries.filter(path -> !path.endsWith(name)).toList()) {
        LINKS.add(Files.createSymbolicLink(to.resolve(entry.getFileName()), entry));
      }
    }
  }

  private static void copy(String from, String to) throws IOException {
    Path source = Checkout.ROOT.resolve(from);
    try (var files = Files.walk(source)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        Path target = folder.resolve(to).resolve(source.relativize(file));
        Files.createDirectories(target.getParent());
        Files.copy(file, target);
      }
    }
  }

  private static String maven(String project, String... arguments) {
    String repository = "-Dmaven.repo.local=" + folder.resolve("repository");
    var command = new ProcessBuilder("mvn", "-B", "-ntp", repository);
    command.command().addAll(List.of(arguments));
    command.environment().put("GNUPGHOME", folder.resolve("gnupg").toString());
    command.environment().put("JAVA_HOME", System.getProperty("java.home"));
    // In CI this whole build runs at a low priority, beside an emulator that takes both cores.
    Outcome outcome =
        Running.process(command.directory(folder.resolve(project).toFile()))
            .finishWithin(Duration.ofMinutes(8));
    assertThat(outcome.exitCode()).as("%s", outcome).isZero();
    return outcome.out();
  }

  /** Runs a JVM, which must succeed and warn of nothing. */
  private static Outcome java(String... arguments) {
    return start(List.of(arguments)).finish().succeeded();
  }

  private static Running start(List<String> arguments) {
    var command = new ArrayList<>(arguments);
    command.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    var builder = new ProcessBuilder(command).directory(folder.resolve("consumer").toFile());
    return Running.process(builder);
  }

  private static Path installed(String module, String suffix) {
    return folder.resolve("repository").resolve(inRepository(module, suffix));
  }

  private static String inRepository(String module, String suffix) {
    return "io/rdmaasync/%1$s/%2$s/%1$s-%2$s%3$s".formatted(module, version, suffix);
  }

  private static String entry(Path jar, String name) throws IOException {
    try (var zip = new ZipFile(jar.toFile())) {
      assertThat(zip.getEntry(name)).as("%s in %s", name, jar).isNotNull();
      return new String(zip.getInputStream(zip.getEntry(name)).readAllBytes(), UTF_8);
    }
  }

  private static String find(String regex, Path file) {
    return Pattern.compile(regex)
        .matcher(Checkout.read(file))
        .results()
        .findFirst()
        .orElseThrow()
        .group(1);
  }
}
