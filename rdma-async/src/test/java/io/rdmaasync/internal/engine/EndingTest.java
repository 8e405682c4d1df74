package io.rdmaasync.internal.engine;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.memory.Region;
import io.rdmaasync.internal.queue.Operation;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The unusual ways in which queue pairs and regions end. */
class EndingTest {
  @AutoClose private final Fabric fabric = Fabric.named("in-process");
  private final ConcurrentLinkedDeque<Runnable> tasks = new ConcurrentLinkedDeque<>();

  @Test
  void aLostMessageFailsJustTheLaterReceivesWhateverOrderTheExecutorTakes() {
    var pair = connectWith(tasks::add);
    var before = pair.server().recv(LocalMemory.empty());
    pair.server().recv(LocalMemory.empty()).cancel(false);
    var after = pair.server().recv(LocalMemory.empty());
    var empty = LocalMemory.empty();
    var _ = pair.client().batch().send(empty).send(empty).send(empty).submit();

    until("the executor has all three", () -> tasks.size() == 3);
    tasks.reversed().forEach(Runnable::run);
    assertThat(await(before).length()).isZero();
    failure(after, Kind.MESSAGE_LOST);
  }

  @Test
  void aLostMessageIsNoOrderlyEndThoughTheExecutorIsLate() {
    var pair = connectWith(tasks::add);
    pair.server().recv(LocalMemory.empty()).cancel(false);
    await(pair.client().send(LocalMemory.empty()));

    failure(pair.server().shutdown(Duration.ofMinutes(1)), Kind.MESSAGE_LOST);
  }

  @Test
  void aReceiveGivenUpAfterItsMessageLandedIsStillReported() {
    var pair = connectWith(tasks::add);
    var receive = pair.server().recv(LocalMemory.empty());
    await(pair.client().send(LocalMemory.empty()));
    until("the executor has the task", () -> tasks.size() == 1);
    receive.cancel(false);

    tasks.getFirst().run();
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.MESSAGE_LOST);
  }

  /** A domain closes its children in no set order, so many of them give some that come late. */
  @Test
  void aPeerThatGoesWhileACloseIsOnItsWayIsNotGivenAsTheCause() {
    var domain = fabric.client().createDomain();
    var options = ConnectionOptions.defaults();
    var pairs =
        Stream.generate(() -> fabric.connect(domain, options, fabric.server(), options))
            .limit(40)
            .toList();
    var ends = pairs.stream().map(pair -> pair.client().closed()).toList();
    new Resource("child that drives the peers away") {
      @Override
      protected boolean closesFirst() {
        return true;
      }

      @Override
      protected void onClose(RdmaException cause) {
        pairs.forEach(pair -> pair.server().close());
        Await.awaitAll(ends);
      }

      @Override
      protected void release() {}
    }.attachTo(List.of(DomainHandle.domainOf(domain)));

    domain.close();

    assertThat(Await.awaitAll(ends)).extracting(RdmaException::kind).containsOnly(Kind.CLOSED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ProviderQueuePair.mustFlushBeforeClose",
        "ProviderRegion.close",
        "ProviderDomain.close",
        "CompletionChannel.close",
        "Provider.close"
      })
  void anEndThatRunsOutOfHeapHalfWayIsResumed(String step) {
    var calls = new AtomicInteger();
    Runnable once =
        () -> {
          if (calls.getAndIncrement() == 0) {
            throw new OutOfMemoryError("Java heap space");
          }
        };
    var device = FaultyDevice.open(step, once);
    var receive = device.createQueuePair().recv(device.allocate(8));
    device.close();
    failure(receive, Kind.CLOSED);
    assertThat(calls).hasValue(2);
  }

  @Test
  void aLargeRegistrationThatRunsOutOfHeapSaysSoOnAVirtualThread() {
    Runnable full =
        () -> {
          throw new OutOfMemoryError("Java heap space");
        };
    var device = fabric.own(FaultyDevice.open("ProviderDomain.register", full));
    var region =
        CompletableFuture.supplyAsync(() -> device.allocate(16 << 20), Thread::startVirtualThread);

    assertThat(failure(region, Kind.RESOURCES)).hasMessageContaining("Java heap space");
  }

  /** Refusing runs on whoever posts, and a poster with too much to do passes the work on. */
  @Test
  void aCrowdOfCallersIsRefusedAfterTheDeviceHasClosed() {
    QueuePair queuePair = fabric.client().createQueuePair();
    fabric.client().close();
    QueuePairCore core = ((QueuePairHandle) queuePair).resource;
    var turns = new AtomicInteger();
    // Each is refused on the poster's thread, and there makes a call as another thread might.
    class Crowding extends Operation<Received> {
      Crowding() {
        super(core.receives, AbstractLocalMemory.EMPTY);
      }

      @Override
      public String name() {
        if (turns.incrementAndGet() < 100) {
          var _ = core.receives.submit(new Crowding());
        }
        return "recv";
      }

      @Override
      protected void stage(long id) {}
    }

    failure(core.receives.submit(new Crowding()), Kind.CLOSED);
    failure(queuePair.recv(LocalMemory.empty()), Kind.CLOSED);
    until("every call was refused", () -> turns.get() == 100);
  }

  @Test
  void aQueuePairEndsThoughItsProviderFailsUnexpectedly() {
    Device device = FaultyDevice.open("ProviderQueuePair.abort", new IllegalStateException());
    var receive = device.createQueuePair().recv(LocalMemory.empty());

    await(inBackground(device::close));
    failure(receive, Kind.CLOSED);
  }

  @Test
  void aRegionThatTheDeviceKeepsIsNotReportedAsLetGo() {
    var refusal = new RdmaException(Kind.DEVICE, "the device is busy");
    var region = fabric.own(FaultyDevice.open("ProviderRegion.close", refusal)).allocate(8);
    region.close();

    assertThat(failure(region.closed(), Kind.DEVICE)).hasCause(refusal);
    assertThat(region.segment().scope().isAlive()).isTrue();
  }

  @Test
  void closingADomainStopsItsQueuePairsBeforeItRevokesAnyKey() {
    var domain = fabric.client().createDomain();
    var early = new AtomicInteger();
    for (int i = 0; i < 20; i++) {
      var core = ((QueuePairHandle) domain.createQueuePair()).resource;
      var region = (Region) domain.allocate(8, Access.REMOTE_WRITE);
      new Resource("witness") {
        @Override
        protected void onClose(RdmaException cause) {
          early.addAndGet(core.isClosing() ? 0 : 1);
        }

        @Override
        protected void release() {}
      }.attachTo(List.of(region.registration));
    }
    domain.close();

    assertThat(early).hasValue(0);
  }

  private Fabric.Pair connectWith(Executor serversExecutor) {
    var server = fabric.open(PollerOptions.defaults().withCompletionExecutor(serversExecutor));
    var options = ConnectionOptions.defaults();
    return fabric.connect(fabric.client(), options, server, options);
  }
}
