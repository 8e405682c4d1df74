package io.rdmaasync.netty;

import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;

/**
 * Gives RDMA bootstraps to nested subclasses of Netty's own socket tests, under the leak detector.
 * docs/testing.md names the tests that are left out.
 *
 * <p>Netty runs each test once for each of its two allocators. Those runs take turns between NIO
 * loops with the software device in one process, and epoll loops with that device over TCP. Each
 * test that has two RDMA ends also runs in shared memory.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class Suite {
  private LeakCheck leaks;
  private List<Loops> setups;
  private Loops sharedMemory;
  private int turn;

  @BeforeAll
  void open() {
    leaks = new LeakCheck();
    setups = List.of(Loops.nio("in-process"), Loops.epoll("tcp"));
    sharedMemory = Loops.nio("shared-memory");
  }

  @AfterAll
  void close() {
    try (var _ = leaks;
        var _ = sharedMemory) {
      setups.forEach(Loops::close);
    }
  }

  private Loops next() {
    return setups.get(turn++ % setups.size());
  }

  List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> pairs() {
    return List.of(pair(this::next), pair(() -> sharedMemory));
  }

  private static BootstrapComboFactory<ServerBootstrap, Bootstrap> pair(Supplier<Loops> setup) {
    return new BootstrapComboFactory<>() {
      private Loops current;

      @Override
      public ServerBootstrap newServerInstance() {
        current = setup.get();
        return current.server();
      }

      @Override
      public Bootstrap newClientInstance() {
        return current.client();
      }
    };
  }

  List<BootstrapFactory<Bootstrap>> clients() {
    return List.of(() -> next().client());
  }

  /** Netty's plain servers never answer a hello, and some check the first byte that they read. */
  List<BootstrapFactory<Bootstrap>> tcpClients() {
    return List.of(() -> next().clientWithoutDevice().option(TCP_FALLBACK, true));
  }

  List<BootstrapFactory<ServerBootstrap>> serversWithFallback() {
    return List.of(() -> next().server().option(TCP_FALLBACK, true));
  }
}
