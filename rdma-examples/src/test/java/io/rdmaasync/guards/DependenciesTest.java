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
        .layer("rpc")
        .definedBy(INTERNAL + ".rpc")
        .layer("stream")
        .definedBy(INTERNAL + ".stream")
        .layer("monitor")
        .definedBy(INTERNAL + ".monitor")
        .layer("connect")
        .definedBy(INTERNAL + ".connect")
        .layer("channel")
        .definedBy(INTERNAL + ".channel")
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
            "stream",
            "connect",
            "channel",
            "engine",
            "monitor",
            "memory",
            "base",
            "provider",
            "verbs",
            "soft")
        .whereLayer("netty")
        .mayOnlyAccessLayers("api", "stream", "connect", "queue", "base")
        .whereLayer("rpc")
        .mayOnlyAccessLayers(
            "api", "channel", "engine", "queue", "memory", "monitor", "base", "provider")
        .whereLayer("stream")
        .mayOnlyAccessLayers("api", "channel", "engine", "queue", "monitor", "base", "provider")
        .whereLayer("connect")
        .mayOnlyAccessLayers("api", "engine", "monitor", "base", "provider")
        .whereLayer("channel")
        .mayOnlyAccessLayers("api", "engine", "queue", "monitor", "base", "provider")
        .whereLayer("engine")
        .mayOnlyAccessLayers("api", "monitor", "queue", "memory", "base", "provider")
        .whereLayer("monitor")
        .mayOnlyAccessLayers("api", "queue", "memory", "base", "provider")
        .whereLayer("queue")
        .mayOnlyAccessLayers("api", "memory", "base", "provider", "glue")
        .whereLayer("memory")
        .mayOnlyAccessLayers("api", "base", "provider")
        .whereLayer("base")
        .mayOnlyAccessLayers("api", "provider")
        .whereLayer("provider")
        .mayOnlyAccessLayers("api")
        .whereLayer("verbs")
        .mayOnlyAccessLayers("api", "provider", "glue")
        .whereLayer("soft")
        .mayOnlyAccessLayers("api", "provider")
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
  void theQueuesMakeNoNativeCallButToOfferTheirCore() {
    noClasses()
        .that()
        .resideInAPackage(INTERNAL + ".queue")
        .should()
        .dependOnClassesThat(
            resideInAPackage("io.rdmaasync.glue").and(not(simpleName("Scheduler"))))
        .check(PRODUCT);
  }

  @Test
  void theEngineAndTheChannelAskForFeaturesAndNotForTheProvider() {
    noClasses()
        .that()
        .resideInAnyPackage(
            INTERNAL + ".base",
            INTERNAL + ".memory",
            INTERNAL + ".queue",
            INTERNAL + ".engine",
            INTERNAL + ".channel")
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
