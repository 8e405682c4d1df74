package io.rdmaasync.guards;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.rdmaasync.tools.testing.Running;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/**
 * Compiles and runs each {@code java} block of the docs. One with {@code void main} is a program.
 * The others get {@code device}, {@code client} and {@code server}. A block must print exactly what
 * its {@code // prints} comments say.
 */
class DocsCodeTest {
  private static final Pattern BLOCK = Pattern.compile("(?ms)^ *```java\n(.*?)^ *```$");
  private static final Pattern PRINTS = Pattern.compile("// prints (.*)");
  private static final String FRAME =
      """
      import io.rdmaasync.*;
      void main() throws Exception {
        try (var device = Device.software();
            var acceptor = Acceptor.bind(device, new InetSocketAddress("localhost", 0));
            var client = Connector.to(device, acceptor.localAddress()).connect().join();
            var server = acceptor.accept().join()) {
          block(device, client, server);
        }
      }
      void block(Device device, QueuePair client, QueuePair server) throws Exception {
      """;

  @TempDir static Path folder;

  private record Block(String className, String code) {
    /** Such a block needs a JVM of its own, which also compiles it. */
    boolean usesPreview() {
      return code.contains("StructuredTaskScope");
    }
  }

  @TestFactory
  Stream<DynamicTest> everyBlockCompilesAndRuns() throws IOException {
    List<Block> blocks = Checkout.pages().stream().flatMap(DocsCodeTest::blocksOf).toList();
    assertThat(blocks).anyMatch(block -> block.className().startsWith("README"));
    compile(blocks);
    return blocks.stream()
        .map(
            block ->
                dynamicTest(
                    block.className(),
                    () -> assertTimeoutPreemptively(Duration.ofMinutes(1), () -> run(block))));
  }

  private static Stream<Block> blocksOf(Path page) {
    String text = Checkout.read(page);
    String name = page.getFileName().toString().replaceAll("\\W", "_");
    return BLOCK
        .matcher(text)
        .results()
        .map(
            found ->
                new Block(
                    name + "_line_" + text.substring(0, found.start(1)).lines().count(),
                    found.group(1)));
  }

  private static void compile(List<Block> blocks) throws IOException {
    var arguments = new ArrayList<>(List.of("-proc:none", "-d", folder.toString()));
    for (Block block : blocks) {
      String source =
          block.code().contains("void main") ? block.code() : FRAME + block.code() + "}";
      Path file = Files.writeString(folder.resolve(block.className() + ".java"), source);
      if (!block.usesPreview()) {
        arguments.add(file.toString());
      }
    }
    var errors = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, errors, errors, arguments.toArray(String[]::new));
    assertThat(status).as("%s", errors.toString(UTF_8)).isZero();
  }

  private static void run(Block block) throws Exception {
    String printed = block.usesPreview() ? runWithPreview(block) : runHere(block);
    assertThat(printed.lines())
        .containsExactlyElementsOf(
            PRINTS.matcher(block.code()).results().map(found -> found.group(1)).toList());
  }

  private static String runWithPreview(Block block) {
    var java =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-preview",
            "-cp",
            System.getProperty("java.class.path"),
            folder.resolve(block.className() + ".java").toString());
    return Running.process(java).finish().succeeded().out();
  }

  private static String runHere(Block block) throws Exception {
    var printed = new ByteArrayOutputStream();
    PrintStream out = System.out;
    System.setOut(new PrintStream(printed, true, UTF_8));
    try (var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      Class<?> program = loader.loadClass(block.className());
      var constructor = program.getDeclaredConstructor();
      var main = program.getDeclaredMethod("main");
      constructor.setAccessible(true);
      main.setAccessible(true);
      main.invoke(constructor.newInstance());
    } finally {
      System.setOut(out);
    }
    return printed.toString(UTF_8);
  }
}
