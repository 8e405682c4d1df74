package io.rdmaasync.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.netty.Stage.Transport;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/**
 * Runs each scenario on NIO, on epoll and on our channels, and compares the {@link Trace}s. Where
 * NIO and epoll differ, a program cannot rely on either, and ours must match one of them.
 */
@EnabledOnOs(value = OS.LINUX, architectures = "amd64")
abstract class ParityCases {
  interface Scenario {
    void play(Stage stage, Trace own) throws Exception;
  }

  private static final List<Transport> OURS =
      List.of(
          Transport.RDMA_ON_NIO,
          Transport.RDMA_ON_EPOLL,
          Transport.RDMA_ON_A_MANUAL_LOOP,
          Transport.TCP_FALLBACK);

  private final Fabric fabric = Fabric.named("tcp");
  private final List<DynamicTest> tests = new ArrayList<>();

  abstract void declare();

  final void scenario(String name, Scenario scenario) {
    tests.add(dynamicTest(name, () -> compare(scenario, List.of(Transport.NIO, Transport.EPOLL))));
  }

  /** For a race in which NIO stops reading for good. */
  final void scenarioOfEpoll(String name, Scenario scenario) {
    tests.add(dynamicTest(name, () -> compare(scenario, List.of(Transport.EPOLL))));
  }

  @TestFactory
  Stream<DynamicTest> looksLikeASocket() {
    declare();
    return tests.stream();
  }

  @AfterEach
  void closeDevices() {
    fabric.close();
  }

  private void compare(Scenario scenario, List<Transport> sockets) throws Exception {
    var traces = new ArrayList<String>();
    for (Transport transport : sockets) {
      traces.add(play(scenario, transport));
    }
    for (Transport transport : OURS) {
      String ours = play(scenario, transport);
      assertThat(ours)
          .withFailMessage(
              "%s:%n%s%n%s:%n%s", transport, ours, sockets, String.join("\nor\n", traces))
          .isIn(traces);
    }
  }

  /** The channel's close is a part of every trace. */
  private String play(Scenario scenario, Transport transport) throws Exception {
    var stage = new Stage(transport, fabric);
    try (stage) {
      scenario.play(stage, stage.own);
      if (stage.own.channel().isOpen()) {
        stage.own.channel().close();
        stage.own.until("unregistered");
      }
    } catch (AssertionError e) {
      throw new AssertionError(transport + " is stuck after " + stage.own.lines, e);
    }
    return String.join("\n", stage.own.lines);
  }
}
