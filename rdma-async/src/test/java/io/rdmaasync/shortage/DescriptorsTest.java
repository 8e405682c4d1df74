package io.rdmaasync.shortage;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.shortage.Checks.ANY_PORT;
import static io.rdmaasync.shortage.Checks.check;
import static io.rdmaasync.shortage.Checks.connect;
import static io.rdmaasync.shortage.Checks.eventually;
import static io.rdmaasync.shortage.Checks.open;
import static io.rdmaasync.shortage.Checks.soon;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.io.File;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A process that has few file descriptors left, or none. */
class DescriptorsTest {
  private static final ConnectionOptions DEFAULTS = ConnectionOptions.defaults();

  @Test
  void everyCallWorksOrNamesDescriptorsAndLeaksNone() throws Exception {
    assertThat(SmallJvm.run(List.of(), EveryCall.class)).doesNotContain("ERROR");
  }

  @Test
  void aStormOfCallersFillsTheAcceptorAndTheRestAreToldWhy() throws Exception {
    int room = 30;
    Process server =
        SmallJvm.of(List.of(), Server.class, String.valueOf(2 * room))
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    try (var device = open(false)) {
      int port = Integer.parseInt(server.inputReader().readLine());
      var connector = Connector.to(device, new InetSocketAddress(ANY_PORT.getAddress(), port));
      var admitted = new ArrayList<QueuePair>();
      for (var call : Stream.generate(connector::connect).limit(150).toList()) {
        try {
          admitted.add(soon(call));
        } catch (RdmaException e) {
          assertThat(e).hasMessageContaining("ran out of file descriptors");
        }
      }
      assertThat(admitted).hasSizeBetween(room * 2 / 3, room + 1);

      // Callers that never speak must not keep the room that these leave.
      admitted.forEach(QueuePair::close);
      var silent = new ArrayList<Socket>();
      try {
        while (silent.size() < 4 * room) {
          silent.add(new Socket(ANY_PORT.getAddress(), port));
        }
        until("one gets in", () -> await(connector.connect().handle((made, _) -> made != null)));
      } finally {
        for (Socket socket : silent) {
          socket.close();
        }
      }
    } finally {
      server.destroyForcibly();
    }
  }

  @Test
  void sharedMemoryLeavesMostDescriptorsToConnections() throws Exception {
    List<String> paths = SmallJvm.run(List.of(), ManyLinks.class).lines().toList();

    assertThat(paths).filteredOn("SHARED_MEMORY"::equals).hasSize(SmallJvm.DESCRIPTORS / 16 / 2);
    assertThat(paths).filteredOn("TCP"::equals).hasSize(12);
  }

  /** Makes connections with both ends here, and prints their paths. */
  static final class ManyLinks {
    private ManyLinks() {}

    public static void main(String[] arguments) {
      var options = DeviceOptions.defaults().withName(Device.SOFTWARE).withInProcessPath(false);
      try (var device = Device.open(options);
          var acceptor = Acceptor.bind(device, ANY_PORT)) {
        var connector = Connector.to(device, acceptor.localAddress());
        for (int i = 0; i < 20; i++) {
          System.out.println(await(connector.connect()).connection().path());
          await(acceptor.accept());
        }
      }
    }
  }

  /** Accepts with so many descriptors left, until its input ends. */
  static final class Server {
    private Server() {}

    public static void main(String[] arguments) throws Exception {
      try (var device = open(false);
          var acceptor = Acceptor.bind(device, ANY_PORT)) {
        connect(device, acceptor, DEFAULTS).exchange();
        Runnable giveBack = Hog.takeDescriptors(Integer.parseInt(arguments[0]));
        System.out.println(acceptor.localAddress().getPort());
        System.in.readAllBytes();
        giveBack.run();
      }
    }
  }

  /** Makes each call with 0, 1, 2 and more left: first in a new JVM, and then in a used one. */
  static final class EveryCall {
    private interface Call {
      void run() throws Exception;
    }

    private EveryCall() {}

    public static void main(String[] arguments) throws Exception {
      // The library's jar is open, as it is once a program has used any of it.
      var options = DeviceOptions.defaults().withName(Device.SOFTWARE);
      check(ANY_PORT.getPort() == 0, "the test's own classes are ready");
      sweep("open", () -> Device.open(options).close());
      everyCall();
      Thread.sleep(500); // the handshakes' thread ends
      int before = openDescriptors();
      everyCall();
      eventually("the descriptors are back at " + before, () -> openDescriptors() <= before);
    }

    private static void everyCall() throws Exception {
      onDevice("allocate", device -> device.allocate(64).close());
      onDevice("bind", device -> Acceptor.bind(device, ANY_PORT).close());
      onDevice(
          "bind by name",
          device ->
              Acceptor.bind(device, InetSocketAddress.createUnresolved("localhost", 0)).close());
      onDevice("connect", device -> connect(device, DEFAULTS).exchange());
      connectSlowly();
      onDevice("datagrams", device -> device.createDatagramQueuePair(1).endpoint());
      onDevice(
          "connect by hand",
          device -> {
            var ends = new Checks.Ends(device.createQueuePair(), device.createQueuePair());
            var near = ends.near().endpoint();
            soon(ends.near().connect(ends.far().endpoint()));
            soon(ends.far().connect(near));
            try {
              ends.exchange();
            } catch (RdmaException e) {
              // One end's shortage is the other's loss of its peer.
              ends.near().close();
              RdmaException own = soon(ends.near().closed());
              throw own.kind() == Kind.RESOURCES ? own : soon(ends.far().closed());
            }
          });
    }

    /** A listener whose backlog is full does not answer, so the connecting thread has to wait. */
    private static void connectSlowly() throws Exception {
      try (var full = new ServerSocket(0, 1, ANY_PORT.getAddress());
          var _ = new Socket(full.getInetAddress(), full.getLocalPort());
          var _ = new Socket(full.getInetAddress(), full.getLocalPort())) {
        var address = (InetSocketAddress) full.getLocalSocketAddress();
        var brief = DEFAULTS.withConnectTimeout(Duration.ofMillis(200));
        onDevice(
            "connect slowly",
            device -> {
              try {
                soon(Connector.to(device, address, brief).connect());
              } catch (RdmaException e) {
                if (e.kind() != Kind.TIMEOUT) {
                  throw e;
                }
              }
            });
      }
    }

    private interface DeviceCall {
      void run(Device device) throws Exception;
    }

    private static void onDevice(String name, DeviceCall call) throws Exception {
      sweep(
          name,
          () -> {
            // With too few descriptors for shared memory, a link is made over TCP.
            try (var device = open("shared-memory")) {
              call.run(device);
            }
          });
    }

    private static void sweep(String name, Call call) throws Exception {
      for (int left = 0; ; left++) {
        Runnable giveBack = Hog.takeDescriptors(left);
        try {
          call.run();
          return;
        } catch (RdmaException e) {
          String what = name + " with " + left + " left: " + e;
          check(e.getMessage().contains("ran out of file descriptors") && left < 64, what);
          check(e.kind() == Kind.RESOURCES || e.getMessage().contains("the peer refused"), what);
        } finally {
          giveBack.run();
        }
      }
    }

    private static int openDescriptors() {
      return new File("/proc/self/fd").list().length;
    }
  }
}
