package io.rdmaasync.grpc;

import static io.rdmaasync.tools.testing.Running.HOST;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.CallOptions;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.ServerCredentials;
import io.grpc.Status;
import io.grpc.TlsChannelCredentials;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.rdmaasync.netty.RdmaChannelOption;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.KeyStore;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * gRPC on the software device in shared memory, with the cases that would take long under
 * emulation.
 */
class GrpcTest extends GrpcCases {
  private static final String PASSWORD = "password";

  GrpcTest() {
    super("soft");
  }

  @Test
  void tlsCarriesCallsAndRefusesAnUnknownCertificate(@TempDir Path folder) throws Exception {
    KeyStore store = selfSigned(folder.resolve("keys.p12"));
    var keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(store, PASSWORD.toCharArray());
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);

    Server server =
        serve(TlsServerCredentials.newBuilder().keyManager(keys.getKeyManagers()).build());
    var address = new InetSocketAddress(HOST, server.getPort());
    var trusting = TlsChannelCredentials.newBuilder().trustManager(trust.getTrustManagers());
    ManagedChannel friend = transport.grpcClient(address, trusting.build()).build();
    ManagedChannel stranger = transport.grpcClient(address, TlsChannelCredentials.create()).build();
    try {
      assertEchoes(friend, 1_100_000);
      assertThatThrownBy(() -> assertEchoes(stranger, 64))
          .hasMessageStartingWith("UNAVAILABLE")
          .hasCauseInstanceOf(SSLHandshakeException.class);
      assertEchoes(friend, 64);
    } finally {
      stop(server, friend, stranger);
    }
  }

  @Test
  void aClientOutlivesAServerThatIsKilledAndRestarted() throws Exception {
    try (var first = EchoServer.start(deviceName, 0)) {
      ManagedChannel client = plainClient(transport, first.port()).build();
      try {
        var open = startRepeating(client);
        first.signal("KILL");
        assertFails(() -> readToTheEnd(open), Status.Code.UNAVAILABLE);
        first.finish();
        assertFails(() -> assertEchoes(client, 64), Status.Code.UNAVAILABLE);

        try (var second = EchoServer.start(deviceName, first.port())) {
          assertThat(second.port()).isEqualTo(first.port());
          assertEchoes(client, 1_100_000, CallOptions.DEFAULT.withWaitForReady());
        }
      } finally {
        assertThat(client.shutdownNow().awaitTermination(60, SECONDS)).isTrue();
      }
    }
  }

  @Test
  void aServerThatShutsDownFinishesItsOpenCalls() throws Exception {
    Server server = serve(InsecureServerCredentials.create());
    ManagedChannel client = plainClient(transport, server.getPort()).build();
    try {
      var open =
          ClientCalls.blockingBidiStreamingCall(client, EchoService.ECHO_EACH, CallOptions.DEFAULT);
      open.write(new byte[1]);
      assertThat(open.read()).hasSize(1);
      server.shutdown();
      open.write(new byte[3_000_000]);
      open.halfClose();
      assertThat(open.read()).hasSize(3_000_000);
      assertThat(open.read()).isNull();
      assertThat(server.awaitTermination(60, SECONDS)).isTrue();
    } finally {
      stop(server, client);
    }
  }

  /** This also shows that the other cases did not run on plain TCP. */
  @Test
  void aClientOnPlainTcpIsRefusedWithoutTheFallback() throws Exception {
    Server server = serve(InsecureServerCredentials.create());
    try (var nio = Transport.nio()) {
      ManagedChannel client = plainClient(nio, server.getPort()).build();
      try {
        // It reads the acceptor's refusal, which is not HTTP/2, unless it sees the close first.
        assertFails(() -> assertEchoes(client, 64), Status.Code.INTERNAL, Status.Code.UNAVAILABLE);
      } finally {
        stop(server, client);
      }
    }
  }

  @Test
  void withTheFallbackEitherEndTalksToOneOnPlainTcp() throws Exception {
    var anyPort = new InetSocketAddress(HOST, 0);
    try (var nio = Transport.nio()) {
      var ourServer = transport.grpcServer(anyPort, InsecureServerCredentials.create());
      Server server = serve(ourServer.withOption(RdmaChannelOption.TCP_FALLBACK, true));
      ManagedChannel client = plainClient(nio, server.getPort()).build();
      try {
        assertEchoes(client, 100_000);
      } finally {
        stop(server, client);
      }

      server = serve(nio.grpcServer(anyPort, InsecureServerCredentials.create()));
      var ourClient = plainClient(transport, server.getPort());
      client = ourClient.withOption(RdmaChannelOption.TCP_FALLBACK, true).build();
      ManagedChannel insisting = plainClient(transport, server.getPort()).build();
      try {
        assertEchoes(client, 100_000);
        assertFails(() -> assertEchoes(insisting, 64), Status.Code.UNAVAILABLE);
      } finally {
        stop(server, client, insisting);
      }
    }
  }

  private Server serve(ServerCredentials credentials) throws IOException {
    return serve(transport.grpcServer(new InetSocketAddress(HOST, 0), credentials));
  }

  private static Server serve(NettyServerBuilder builder) throws IOException {
    return builder.addService(new EchoService()).build().start();
  }

  private static void stop(Server server, ManagedChannel... clients) throws InterruptedException {
    for (ManagedChannel client : clients) {
      assertThat(client.shutdownNow().awaitTermination(60, SECONDS)).isTrue();
    }
    assertThat(server.shutdownNow().awaitTermination(60, SECONDS)).isTrue();
  }

  private static KeyStore selfSigned(Path file) throws Exception {
    Running.program(
            Path.of(System.getProperty("java.home"), "bin", "keytool"),
            "-J-XX:TieredStopAtLevel=1 -genkeypair -keyalg EC -dname CN=test -ext SAN=ip:" + HOST,
            "-storepass " + PASSWORD + " -keystore",
            file)
        .finish()
        .succeeded();
    return KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
  }
}
