package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** How a device says that it cannot do something. */
final class Refusals {
  private Refusals() {}

  /** Returns whether the device lacks the feature; if so, the attempt must be refused by name. */
  static boolean refuses(
      Fabric fabric, Feature feature, Supplier<? extends CompletableFuture<?>> attempt) {
    if (fabric.supports(feature)) {
      return false;
    }
    assertThat(failure(attempt.get(), Kind.UNSUPPORTED))
        .hasMessageContaining(fabric.client().info().name());
    return true;
  }

  /** Does {@link #refuses} for a method that returns no future. */
  static boolean lacks(Fabric fabric, Feature feature, Runnable attempt) {
    return refuses(fabric, feature, () -> CompletableFuture.runAsync(attempt, Runnable::run));
  }

  /** Returns whether requests have only one slice, after checking that two are refused. */
  static boolean lacksGathering(Fabric fabric, QueuePair client) {
    if (fabric.client().info().limits().slices() > 1) {
      return false;
    }
    var two = LocalMemory.of(fabric.client().allocate(8), fabric.client().allocate(8));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> client.send(two))
        .withMessageContaining("the device's 1");
    return true;
  }

  static boolean lacksSharedQueues(Fabric fabric) {
    return lacks(
        fabric, Feature.SHARED_RECEIVE_QUEUES, () -> fabric.client().createSharedReceiveQueue(1));
  }

  static RdmaException assertThrowsKind(Kind kind, Runnable call) {
    return failure(CompletableFuture.runAsync(call, Runnable::run), kind);
  }
}
