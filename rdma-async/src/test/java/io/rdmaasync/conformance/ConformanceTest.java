package io.rdmaasync.conformance;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a test once for each fabric in the system property {@code rdma.fabrics}: {@code in-process},
 * {@code shared-memory} and {@code tcp} by default, {@code verbs} in the lab, {@code hardware} on a
 * host's own device, and the stand-in's personalities. The test, and its {@code BeforeEach}
 * methods, may take a {@link Fabric}.
 *
 * <p>So that it holds on iWARP too, an ordinary test reads into a {@link Bytes#readTarget}, and
 * looks at a written region only after {@link Fabric.Pair#flush()}.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(FabricExtension.class)
@Tag("conformance")
// On a thread of its own, because join() ignores interrupts.
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public @interface ConformanceTest {}
