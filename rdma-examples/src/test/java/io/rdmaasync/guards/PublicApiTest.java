package io.rdmaasync.guards;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;
import java.util.stream.Stream;
import javax.lang.model.element.Element;
import javax.lang.model.element.ElementKind;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.Parameterizable;
import javax.lang.model.element.TypeElement;
import javax.lang.model.element.VariableElement;
import javax.lang.model.type.DeclaredType;
import javax.lang.model.type.TypeMirror;
import javax.lang.model.util.Elements;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Reads the exported packages as the compiler sees it. */
class PublicApiTest {
  private static final String NETTY = "io.rdmaasync.netty.";
  private static final List<String> SIGNATURES = new ArrayList<>();
  private static final List<String> UNDOCUMENTED = new ArrayList<>();

  @BeforeAll
  static void readTheSource() throws IOException {
    var compiler = ToolProvider.getSystemJavaCompiler();
    try (var files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8)) {
      var paths = new ArrayList<>(Checkout.files("rdma-async/src/main/java/io/rdmaasync", ".java"));
      paths.addAll(Checkout.files("rdma-async/src/main/java/io/rdmaasync/netty", ".java"));
      var sources = files.getJavaFileObjectsFromPaths(paths);
      var task =
          (JavacTask) compiler.getTask(null, files, null, List.of("-proc:none"), null, sources);
      // Declarations are enough. A full analysis would refuse the sealed types outside their
      // module.
      Elements elements = task.getElements();
      for (Path path : paths) {
        String name = path.getFileName().toString().replace(".java", "");
        if (!name.equals("package-info")) {
          String prefix = path.getParent().endsWith("netty") ? NETTY : "io.rdmaasync.";
          visit(elements.getTypeElement(prefix + name), elements);
        }
      }
    }
    assertThat(SIGNATURES).anyMatch(line -> line.startsWith("QueuePair.send("));
    assertThat(SIGNATURES).anyMatch(line -> line.startsWith(NETTY + "RdmaSocketChannel."));
  }

  @Test
  void isWhatWasRecorded() throws IOException {
    Path file = Checkout.ROOT.resolve("api/java.txt");
    var actual = new TreeSet<>(SIGNATURES);
    if (Boolean.getBoolean("rdma.record")) {
      Files.write(file, actual);
    }
    assertThat(actual)
        .as(
            "The API differs from api/java.txt. Give each break its upgrade step in CHANGELOG.md, and run: %s",
            "mvn test -Dtest=PublicApiTest -Drdma.record=true")
        .containsExactlyInAnyOrderElementsOf(Files.readAllLines(file));
  }

  @Test
  void namesNoTypeOfTheImplementationAndNettysOnlyInTheNettyPackage() {
    // The signatures leave out the package of the API's types and of the JDK's commonest.
    assertThat(SIGNATURES)
        .map(
            line ->
                line.startsWith(NETTY) ? line.replaceAll("io(\\.rdmaasync)?\\.netty", "") : line)
        .noneMatch(line -> line.matches(".*\\b(io|org|internal|glue)\\.(?<!java\\.io\\.).*"));
  }

  @Test
  void hasJavadocOnEveryTypeAndMember() {
    assertThat(UNDOCUMENTED).isEmpty();
  }

  @Test
  void isAllThatTheModulesExport() {
    assertThat(exports("rdma-async"))
        .containsExactlyInAnyOrder("io.rdmaasync", "io.rdmaasync.netty");
    assertThat(exports("native-glue")).containsExactly("io.rdmaasync.glue to [io.rdmaasync]");
  }

  private static Stream<String> exports(String module) {
    Path classes = Checkout.ROOT.resolve(module + "/target/classes");
    ModuleDescriptor descriptor = ModuleFinder.of(classes).findAll().iterator().next().descriptor();
    return descriptor.exports().stream().map(Object::toString);
  }

  private static void visit(Element element, Elements elements) {
    var modifiers = element.getModifiers();
    if (!modifiers.contains(Modifier.PUBLIC) && !modifiers.contains(Modifier.PROTECTED)) {
      return;
    }
    boolean inheritsItsText = element.getAnnotation(Override.class) != null;
    boolean comesWithEnum =
        element.getEnclosingElement().getKind() == ElementKind.ENUM
            && List.of("values", "valueOf").contains(element.getSimpleName().toString());
    if (comesWithEnum) {
      return;
    }
    describe(element).map(PublicApiTest::shorten).forEach(SIGNATURES::add);
    String javadoc = elements.getDocComment(element);
    if (!inheritsItsText && (javadoc == null || javadoc.isBlank())) {
      UNDOCUMENTED.add(element.getEnclosingElement() + ": " + element);
    }
    element.getEnclosedElements().forEach(member -> visit(member, elements));
  }

  /** Gives each supertype a line of its own, so that a further one is an addition. */
  private static Stream<String> describe(Element element) {
    String kind =
        Stream.of(Modifier.PROTECTED, Modifier.STATIC, Modifier.FINAL, Modifier.SEALED)
                .filter(element.getModifiers()::contains)
                .map(modifier -> modifier + " ")
                .collect(joining())
            + typeParameters(element);
    String name = element.getEnclosingElement() + "." + element.getSimpleName();
    return switch (element) {
      case TypeElement type ->
          Stream.concat(
              Stream.of(name + ": " + kind + type.getKind().name().toLowerCase(Locale.ROOT)),
              Stream.concat(Stream.of(type.getSuperclass()), type.getInterfaces().stream())
                  .filter(PublicApiTest::isVisible)
                  .map(parent -> name + ": is " + parent)
                  .filter(line -> !line.matches(".*: is (java.lang.Object|java.lang.Enum<.*)")));
      case ExecutableElement method -> {
        String parameters =
            method.getParameters().stream().map(p -> p.asType().toString()).collect(joining(", "));
        String thrown =
            method.getThrownTypes().stream().map(t -> " throws " + t).collect(joining());
        yield Stream.of(
            "%s(%s): %s%s%s".formatted(name, parameters, kind, method.getReturnType(), thrown));
      }
      case VariableElement field -> {
        Object value = field.getConstantValue();
        yield Stream.of(name + ": " + kind + field.asType() + (value == null ? "" : " = " + value));
      }
      default -> throw new AssertionError("cannot describe " + element);
    };
  }

  /** Users cannot name a package-private superclass, so it is no promise. */
  private static boolean isVisible(TypeMirror type) {
    return type instanceof DeclaredType declared
        && declared.asElement().getModifiers().contains(Modifier.PUBLIC);
  }

  private static String typeParameters(Element element) {
    return element instanceof Parameterizable generic
        ? generic.getTypeParameters().stream()
            .map(p -> "<" + p + " extends " + p.getBounds() + "> ")
            .collect(joining())
        : "";
  }

  private static String shorten(String signature) {
    return signature.replaceAll(
        "\\b(io\\.rdmaasync|java\\.lang|java\\.util(\\.concurrent)?|org\\.jspecify\\.annotations)\\.(?=[A-Z@])",
        "");
  }
}
