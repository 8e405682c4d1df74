package io.rdmaasync.shortage;

import static io.rdmaasync.shortage.Checks.ANY_PORT;
import static io.rdmaasync.shortage.Checks.SOON;
import static io.rdmaasync.shortage.Checks.check;
import static io.rdmaasync.shortage.Checks.connect;
import static io.rdmaasync.shortage.Checks.kindOf;
import static io.rdmaasync.shortage.Checks.open;
import static io.rdmaasync.shortage.Checks.soon;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.RdmaException.Kind;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An application whose CPU-bound virtual threads hold every carrier. */
class CarriersTest {
  private static final List<String> ONE_CARRIER =
      List.of("-Djdk.virtualThreadScheduler.parallelism=1");
  private static final ConnectionOptions DEFAULTS = ConnectionOptions.defaults();

  @Test
  void aPlatformThreadIsStillServed() throws Exception {
    SmallJvm.run(ONE_CARRIER, PlatformUser.class);
  }

  @ParameterizedTest
  @CsvSource({"1, in-process", "1, shared-memory", "1, tcp", "2, in-process", "2, tcp"})
  void neitherShortWaitsNorBusyCarriersStopThePoller(int carriers, String path) throws Exception {
    SmallJvm.run(
        List.of("-Djdk.virtualThreadScheduler.parallelism=" + carriers), Crowd.class, path, "100");
  }

  @Test
  @Tag("standin")
  @Tag("lab")
  void norDoTheyOnVerbs() throws Exception {
    SmallJvm.run(List.of(Checks.ON_VERBS), Crowd.class, "verbs", "10");
  }

  @Test
  void stagesThatCallExitEndTheJvm() throws Exception {
    SmallJvm.run(ONE_CARRIER, Exiting.class);
  }

  static final class PlatformUser {
    private PlatformUser() {}

    public static void main(String[] arguments) throws Exception {
      Runnable giveBack;
      try (var device = open(false);
          var acceptor = Acceptor.bind(device, ANY_PORT);
          var pool = device.createPool(PoolOptions.defaults().withBudgetBytes(4096))) {
        var lost = connect(device, acceptor, DEFAULTS);
        var healthy = connect(device, acceptor, DEFAULTS);
        var channels = connect(device, DEFAULTS.withMessageChannel());
        var unread = channels.far().channel().recv();
        var lostChannel = connect(device, DEFAULTS.withMessageChannel());
        var healthyChannel = connect(device, DEFAULTS.withMessageChannel());
        var pending = lost.far().recv(LocalMemory.empty());
        var closed = lost.far().closed();
        // A stage that blocks must not keep the news from others.
        var _ = lost.near().closed().thenRun(() -> new CompletableFuture<>().join());
        giveBack = Hog.takeCarriers();

        lost.near().close();
        check(kindOf(pending) == Kind.PEER_LOST, "the receive hears of the loss");
        check(soon(closed).kind() == Kind.PEER_LOST, "and so does closed()");
        channels.near().close();
        check(kindOf(unread) == Kind.PEER_LOST, "and so does a message channel");
        soon(healthy.near().shutdown(SOON));

        var unanswered = lostChannel.far().channel().recv();
        lostChannel.near().close();
        check(kindOf(unanswered) == Kind.PEER_LOST, "a channel hears of the loss");
        var end = healthyChannel.far().channel().recv();
        healthyChannel.near().channel().close();
        check(soon(end).isEmpty(), "and of an orderly end");

        var lease = soon(pool.acquire(4096));
        var next = pool.acquire(4096);
        lease.close();
        soon(next).close();
        soon(device.allocateAsync(64, MemoryOptions.defaults())).close();

        connect(device, acceptor, DEFAULTS).exchange();
        soon(Connector.to(device, acceptor.localAddress()).connect()); // nobody accepts it
      }
      giveBack.run();
    }
  }

  static final class Exiting {
    private Exiting() {}

    public static void main(String[] arguments) throws Exception {
      var ends = connect(open(false), DEFAULTS);
      var _ = Acceptor.bind(ends.near().domain(), ANY_PORT);
      for (int i = 0; i < 20; i++) {
        var _ =
            ends.far()
                .closed()
                .thenRun(
                    () -> {
                      Thread.startVirtualThread(Hog::spinForEver);
                      System.exit(0);
                    });
      }
      ends.near().close();
      Thread.sleep(SOON);
      Runtime.getRuntime().halt(1);
    }
  }
}
