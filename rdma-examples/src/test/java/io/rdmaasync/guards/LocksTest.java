package io.rdmaasync.guards;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.instruction.MonitorInstruction;
import java.lang.reflect.AccessFlag;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.Test;

/**
 * A poller, the timer or a Netty loop that queues for a lock can be stuck behind a virtual thread
 * which has no carrier. So the library uses spin locks, but for the classes that are listed here.
 */
class LocksTest {
  private static final Pattern QUEUED_LOCK =
      Pattern.compile(
          "java/util/concurrent/(locks/Reentrant.*|.*Blocking(Queue|Deque)|Semaphore|ScheduledThreadPoolExecutor)");

  /** Each with the reason why no poller, timer or loop waits there behind a virtual thread. */
  private static final Map<String, String> ALLOWED =
      Map.ofEntries(
          Map.entry("CmEndpoint", "rdma_cm's set-up, on platform threads"),
          Map.entry("LibraryLoader", "loads a class once, under the lock that any loader takes"),
          Map.entry("HandlersCall", "only a call's own thread stages its reply"),
          Map.entry("SharedDevice", "opens a device once, on a thread for slow calls"),
          Map.entry("Tls", "the loop only tries its lock"),
          Map.entry("VerbsConnectionManager", "rdma_cm's set-up"),
          Map.entry("VerbsProvider", "rdma_cm's set-up, and closing"),
          Map.entry("ClientWaits", "only a call's own thread waits to stage its reply"),
          Map.entry("ServerConnection", "it only makes that semaphore"),
          Map.entry("Connection", "set-up, on handshakes' and users' threads"),
          Map.entry("DaemonThreads", "only platform threads use its pools"),
          Map.entry("DatagramHandle", "set-up, on users' threads"),
          Map.entry("DeviceQueues", "set-up, on handshakes' and users' threads"),
          Map.entry("PeriodicEvents", "only the threads for slow calls and releases"),
          Map.entry("PromptExecutor", "only the timer and the fallback threads"),
          Map.entry("StreamHandle", "only users' blocking reads and writes"));

  @Test
  void onlyClassesOffThePollersPathsUseALockThatHasAQueue() throws IOException {
    try (var files = Files.walk(Checkout.ROOT.resolve("rdma-async/target/classes/io/rdmaasync"))) {
      assertThat(
              files
                  .filter(file -> file.toString().endsWith(".class") && queuesForALock(file))
                  .map(file -> file.getFileName().toString().replaceAll("[$.].*", ""))
                  .distinct())
          .containsExactlyInAnyOrderElementsOf(ALLOWED.keySet());
    }
  }

  private static boolean queuesForALock(Path file) {
    ClassModel model;
    try {
      model = ClassFile.of().parse(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return StreamSupport.stream(model.constantPool().spliterator(), false)
            .anyMatch(
                entry ->
                    entry instanceof ClassEntry type
                        && QUEUED_LOCK.matcher(type.asInternalName()).matches())
        || model.methods().stream()
            .filter(method -> !method.methodName().equalsString("fillInStackTrace"))
            .anyMatch(
                method ->
                    method.flags().has(AccessFlag.SYNCHRONIZED)
                        || method.code().stream()
                            .flatMap(code -> code.elementStream())
                            .anyMatch(MonitorInstruction.class::isInstance));
  }
}
