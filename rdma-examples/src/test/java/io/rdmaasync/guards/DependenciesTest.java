package io.rdmaasync.guards;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.simpleName;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.rdmaasync.DeviceInfo;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the table of packages in docs/design.md. */
class DependenciesTest {
  private static final String INTERNAL = "io.rdmaasync.internal";
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .importPaths(
              Stream.of("native-glue", "rdma-async", "rdma-examples")
                  .map(module -> Checkout.ROOT.resolve(module + "/target/classes"))
                  .toList());

  @Test
  void dependenciesPointOneWay() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("tools")
        .definedBy("io.rdmaasync.tools..")
        .layer("api")
        .definedBy("io.rdmaasync")
        .layer("wiring")
        .definedBy(INTERNAL)
        .layer("netty")
        .definedBy("io.rdmaasync.netty")
        .layer("agent")
        .definedBy(INTERNAL + ".agent")
        .layer("rpc")
        .definedBy(INTERNAL + ".rpc")
        .layer("runtime")
        .definedBy(INTERNAL + ".runtime")
        .layer("polling")
        .definedBy(INTERNAL + ".polling")
        .layer("monitor")
        .definedBy(INTERNAL + ".monitor")
        .layer("connect")
        .definedBy(INTERNAL + ".connect")
        .layer("frames")
        .definedBy(INTERNAL + ".frames")
        .layer("engine")
        .definedBy(INTERNAL + ".engine")
        .layer("queue")
        .definedBy(INTERNAL + ".queue")
        .layer("memory")
        .definedBy(INTERNAL + ".memory")
        .layer("base")
        .definedBy(INTERNAL + ".base")
        .layer("provider")
        .definedBy(INTERNAL + ".provider")
        .layer("verbs")
        .definedBy(INTERNAL + ".verbs")
        .layer("soft")
        .definedBy(INTERNAL + ".soft")
        .layer("glue")
        .definedBy("io.rdmaasync.glue")
        .whereLayer("tools")
        .mayOnlyAccessLayers("api")
        .whereLayer("api")
        .mayOnlyAccessLayers("wiring")
        .whereLayer("wiring")
        .mayOnlyAccessLayers(
            "api",
            "rpc",
            "connect",
            "frames",
            "engine",
            "monitor",
            "memory",
            "base",
            "provider",
            "verbs",
            "soft",
            "runtime")
        .whereLayer("netty")
        .mayOnlyAccessLayers(
            "api", "agent", "frames", "connect", "queue", "polling", "base", "runtime")
        .whereLayer("agent")
        .mayOnlyAccessLayers("connect")
        .whereLayer("rpc")
        .mayOnlyAccessLayers(
            "api",
            "frames",
            "engine",
            "queue",
            "polling",
            "memory",
            "monitor",
            "base",
            "provider",
            "runtime")
        .whereLayer("connect")
        .mayOnlyAccessLayers("api", "engine", "monitor", "base", "provider", "runtime")
        .whereLayer("frames")
        .mayOnlyAccessLayers(
            "api", "engine", "queue", "polling", "memory", "monitor", "base", "provider", "runtime")
        .whereLayer("engine")
        .mayOnlyAccessLayers(
            "api", "monitor", "queue", "polling", "memory", "base", "provider", "runtime")
        .whereLayer("monitor")
        .mayOnlyAccessLayers("api", "queue", "polling", "memory", "base", "provider", "runtime")
        .whereLayer("queue")
        .mayOnlyAccessLayers("api", "polling", "memory", "base", "provider", "runtime")
        .whereLayer("memory")
        .mayOnlyAccessLayers("api", "base", "provider", "runtime")
        .whereLayer("base")
        .mayOnlyAccessLayers("api", "provider", "runtime")
        .whereLayer("provider")
        .mayOnlyAccessLayers("api", "runtime")
        .whereLayer("verbs")
        .mayOnlyAccessLayers("api", "provider", "glue", "runtime")
        .whereLayer("soft")
        .mayOnlyAccessLayers("api", "provider", "runtime")
        .whereLayer("polling")
        .mayOnlyAccessLayers("api", "runtime")
        .whereLayer("runtime")
        .mayOnlyAccessLayers("api", "glue")
        .whereLayer("glue")
        .mayNotAccessAnyLayer()
        .check(PRODUCT);
  }

  @Test
  void theInternalPackagesHaveNoCycle() {
    slices().matching(INTERNAL + ".(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void theToolsPackagesHaveNoCycle() {
    slices().matching("io.rdmaasync.tools.(*)..").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void theRuntimeMakesNoNativeCallButToOfferItsCore() {
    noClasses()
        .that()
        .resideInAPackage(INTERNAL + ".runtime")
        .should()
        .dependOnClassesThat(
            resideInAPackage("io.rdmaasync.glue").and(not(simpleName("Scheduler"))))
        .check(PRODUCT);
  }

  @Test
  void theEngineAndTheFramesAskForFeaturesAndNotForTheProvider() {
    noClasses()
        .that()
        .resideInAnyPackage(
            INTERNAL + ".base",
            INTERNAL + ".memory",
            INTERNAL + ".queue",
            INTERNAL + ".engine",
            INTERNAL + ".frames")
        .should()
        .callMethod(DeviceInfo.class, "isSoftware")
        .orShould()
        .callMethod(DeviceInfo.class, "linkLayer")
        .check(PRODUCT);
  }

  @Test
  void theToolsDoNotUseTheLibrarysNetty() {
    noClasses()
        .that()
        .resideInAPackage("io.rdmaasync.tools..")
        .should()
        .dependOnClassesThat(resideInAPackage("io.netty.."))
        .check(PRODUCT);
  }
}
