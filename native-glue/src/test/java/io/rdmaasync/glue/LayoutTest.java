package io.rdmaasync.glue;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Finds every binding by reflection, and asks the C compiler and the libraries about it. */
@Tag("layout")
class LayoutTest {
  private static final String HEADERS =
      """
      #define _GNU_SOURCE
      #include <errno.h>
      #include <fcntl.h>
      #include <infiniband/verbs.h>
      #include <linux/mempolicy.h>
      #include <net/if.h>
      #include <poll.h>
      #include <rdma/rdma_cma.h>
      #include <stddef.h>
      #include <stdio.h>
      #include <sys/eventfd.h>
      #include <sys/mman.h>
      #include <sys/resource.h>
      #include <sys/syscall.h>
      """;

  private record Binding(Class<?> owner, String name, Object value) {}

  /** Nothing is linked or run, so a cross-compiler needs only the host's headers of verbs. */
  @ParameterizedTest
  @MethodSource("compilers")
  void everyOffsetSizeAndConstantIsTheCompilers(
      String processor, String compiler, @TempDir Path folder) throws Exception {
    Map<String, Long> ours = new TreeMap<>();
    for (Binding binding : bindings()) {
      switch (binding.value) {
        case Struct(String name, int size, boolean exact) -> {
          String sizeOf = "sizeof(struct " + name + ")";
          ours.put(exact ? sizeOf : sizeOf + " <= " + size, exact ? size : 1L);
        }
        case Field(String struct, String member, int offset, int size) -> {
          ours.put("offsetof(struct " + struct + ", " + member + ")", (long) offset);
          ours.put("sizeof(((struct " + struct + " *) 0)->" + member + ")", (long) size);
        }
        case Integer value when binding.owner.getName().endsWith("Constants") ->
            ours.put(binding.name, (long) value);
        default -> {}
      }
    }

    assertThat(ours)
        .containsKeys(
            "sizeof(struct ibv_send_wr)",
            "offsetof(struct ibv_context, num_comp_vectors)",
            "offsetof(struct rdma_cm_id, port_num)",
            "IBV_WC_WITH_IMM",
            "SYS_mbind");
    ours.put("SYS_mbind", (long) LibcConstants.mbindOn(processor));
    var source = new StringBuilder(HEADERS);
    ours.forEach(
        (expression, value) ->
            source.append(
                "_Static_assert((long) (%s) == %d, \"%1$s\");\n".formatted(expression, value)));
    Files.writeString(folder.resolve("layout.c"), source);
    run(folder, compiler, "-idirafter", "/usr/include", "-fsyntax-only", "layout.c");
  }

  static List<Arguments> compilers() {
    return List.of(
        Arguments.of(System.getProperty("os.arch"), System.getenv().getOrDefault("CC", "cc")),
        Arguments.of("aarch64", "aarch64-linux-gnu-gcc"));
  }

  @Test
  void everyFunctionIsExported() throws Exception {
    List<Function> functions =
        bindings().stream()
            .map(Binding::value)
            .filter(Function.class::isInstance)
            .map(Function.class::cast)
            .toList();

    assertThat(functions).extracting(Function::name).contains("ibv_reg_mr", "rdma_accept", "mmap");
    assertThat(functions).allMatch(function -> function.address().address() != 0);
  }

  private static List<Binding> bindings() throws Exception {
    for (Library library : Library.values()) {
      library.require();
    }
    String packageName = Library.class.getPackageName();
    Path sources =
        Path.of(System.getProperty("rdma.root"), "native-glue/src/main/java")
            .resolve(packageName.replace('.', '/'));
    List<Binding> bindings = new ArrayList<>();
    try (var files = Files.newDirectoryStream(sources, "[A-Z]*.java")) {
      for (Path file : files) {
        String name = file.getFileName().toString().replace(".java", "");
        for (Class<?> owner : Class.forName(packageName + "." + name).getNestMembers()) {
          for (var field : owner.getDeclaredFields()) {
            if (Modifier.isStatic(field.getModifiers())) {
              field.setAccessible(true);
              bindings.add(new Binding(owner, field.getName(), field.get(null)));
            }
          }
        }
      }
    }
    return bindings;
  }

  private static void run(Path folder, String... command) throws Exception {
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }
}
