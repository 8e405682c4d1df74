package io.rdmaasync.tools;

import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class PackageCyclesTest {
  @Test
  void theToolsPackagesDependOnEachOtherOneWay() {
    Path classes = Path.of(System.getProperty("rdma.root"), "rdma-examples/target/classes");
    slices()
        .matching("io.rdmaasync.tools.(*)..")
        .should()
        .beFreeOfCycles()
        .check(new ClassFileImporter().importPath(classes));
  }
}
