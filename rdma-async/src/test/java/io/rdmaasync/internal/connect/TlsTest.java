package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Admission;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TlsTest extends Rig {
  private static final String PASSWORD = "for-tests";

  private static SSLContext server;
  private static SSLContext alice;
  private static SSLContext impostor;
  private static SSLContext anonymous;
  private static SSLContext distrustful;

  @BeforeAll
  static void makeCertificates(@TempDir Path folder) throws Exception {
    KeyStore serverKeys = selfSigned(folder, "localhost");
    KeyStore aliceKeys = selfSigned(folder, "alice");
    server = context(serverKeys, aliceKeys);
    alice = context(aliceKeys, serverKeys);
    impostor = context(selfSigned(folder, "alice"), serverKeys);
    anonymous = context(null, serverKeys);
    distrustful = context(null, aliceKeys);
  }

  private static KeyStore selfSigned(Path folder, String name) throws Exception {
    Path file = Files.createTempDirectory(folder, name).resolve("keys.p12");
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
    command.addAll(
        List.of(
            "-J-XX:TieredStopAtLevel=1",
            "-genkeypair",
            "-keyalg",
            "EC",
            "-groupname",
            "secp256r1"));
    command.addAll(List.of("-dname", "CN=" + name, "-ext", "SAN=dns:" + name));
    command.addAll(List.of("-keystore", file.toString(), "-storepass", PASSWORD));
    Process keytool = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(keytool.getInputStream().readAllBytes(), UTF_8);
    assertThat(keytool.waitFor()).as(output).isZero();
    return KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
  }

  private static SSLContext context(KeyStore own, KeyStore trusted) throws Exception {
    var keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(own, PASSWORD.toCharArray());
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(trusted);
    var context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    return context;
  }

  private static InetSocketAddress byName(Acceptor acceptor, String host) {
    return InetSocketAddress.createUnresolved(host, acceptor.localAddress().getPort());
  }

  private Fabric.Pair pair(Acceptor acceptor, ConnectionOptions options) {
    var client = await(connect(byName(acceptor, "localhost"), options));
    return new Fabric.Pair(client, await(acceptor.accept()));
  }

  private RdmaException refusal(Acceptor acceptor, ConnectionOptions options) {
    return failure(connect(byName(acceptor, "localhost"), options), Kind.REJECTED, Kind.PEER_LOST);
  }

  @Test
  void connectsAndShutsDownInOrder() {
    var pair = pair(bind(DEFAULTS.withTls(server)), DEFAULTS.withTls(anonymous));
    assertWorks(pair);
    await(pair.client().shutdown(Duration.ofSeconds(30)));
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.PEER_CLOSED);
    assertThat(log()).isEmpty();
  }

  @Test
  void callsKnowTheirCallerByItsCertificate() {
    var options =
        DEFAULTS
            .withMutualTls(server)
            .withAdmission(
                request -> {
                  String name =
                      request.certificates().getFirst().getSubjectX500Principal().getName();
                  return CompletableFuture.completedFuture(
                      Admission.accept().withBeforeConnect(queuePair -> queuePair.attach(name)));
                });
    var calls =
        CallServer.bind(
            fabric.server(),
            new InetSocketAddress(fabric.address(), 0),
            CallOptions.defaults().withConnection(options),
            call ->
                call.reply(
                    call.queuePair().attachment(String.class).orElseThrow().getBytes(UTF_8)));
    var address = InetSocketAddress.createUnresolved("localhost", calls.localAddress().getPort());
    Function<SSLContext, CompletableFuture<byte[]>> callAs =
        context -> {
          var asked = CallOptions.defaults().withConnection(DEFAULTS.withTls(context));
          return fabric.own(CallClient.to(fabric.client(), address, asked)).call(new byte[0]);
        };
    assertThat(failure(callAs.apply(impostor), Kind.REJECTED, Kind.PEER_LOST).mayHaveTakenEffect())
        .isFalse();
    assertThat(await(callAs.apply(alice))).asString(UTF_8).isEqualTo("CN=alice");
    calls.close();
  }

  @Test
  void theHookSeesTheClientsCertificate() {
    var acceptor =
        bind(
            DEFAULTS
                .withMutualTls(server)
                .withAdmission(
                    request -> {
                      String name =
                          request.certificates().getFirst().getSubjectX500Principal().getName();
                      return completedFuture(Admission.accept().withUserData(name.getBytes(UTF_8)));
                    }));
    var pair = pair(acceptor, DEFAULTS.withMutualTls(alice));
    assertThat(pair.client().connection().peerUserData()).asString(UTF_8).isEqualTo("CN=alice");
  }

  @Test
  void aByteStreamIsAdmittedByItsCertificateAndKeepsItsOptions() throws IOException {
    var labelled = QueuePairOptions.defaults().withLabel("alice");
    var acceptor =
        bind(
            DEFAULTS
                .withByteStream()
                .withMutualTls(server)
                .withAdmission(
                    request ->
                        completedFuture(
                            request.userData().length == 0
                                ? Admission.accept().withQueuePair(labelled)
                                : Admission.reject("not today"))));
    var options = DEFAULTS.withByteStream().withMutualTls(alice);
    assertThat(refusal(acceptor, options.withTls(impostor))).hasMessageContaining("TLS");
    assertThat(refusal(acceptor, options.withUserData(new byte[1])))
        .hasMessageContaining("not today");

    var pair = pair(acceptor, options);
    try (var out = pair.client().stream().outputStream()) {
      out.write("hello".getBytes(UTF_8));
    }
    assertThat(pair.server().stream().inputStream()).hasContent("hello");
    assertThat(pair.server().stream().toString()).contains("alice");
  }

  @Test
  void mutualTlsRefusesAClientWithoutATrustedCertificate() {
    var acceptor = bind(counted.withMutualTls(server));
    assertThat(refusal(acceptor, DEFAULTS.withTls(anonymous))).hasMessageContaining("TLS");
    awaitLogged("TLS failed");
    assertThat(refusal(acceptor, DEFAULTS.withTls(impostor))).hasMessageContaining("TLS");
    assertThat(made).isEmpty();
    assertWorks(pair(acceptor, DEFAULTS.withTls(alice)));
  }

  @Test
  void refusesAnUntrustedAcceptor() {
    assertThat(refusal(bind(counted.withTls(server)), DEFAULTS.withTls(distrustful)))
        .hasMessageContainingAll("TLS failed", "certification path");
    assertThat(made).isEmpty();
  }

  @Test
  void refusesACertificateForAnotherHost() {
    var address = byName(bind(counted.withTls(server)), "127.0.0.1");
    assertThat(failure(connect(address, DEFAULTS.withTls(anonymous)), Kind.REJECTED))
        .hasMessageContainingAll("TLS failed", "subject alternative names");
    assertThat(made).isEmpty();
  }

  @Test
  void namesTlsWhenOnlyOneEndHasIt() {
    assertThat(refusal(bind(counted), DEFAULTS.withTls(anonymous)))
        .hasMessageContaining("this end uses TLS and the peer does not");
    assertThat(refusal(bind(counted.withTls(server)), DEFAULTS)).hasMessageContaining("TLS");
    assertThat(made).isEmpty();
  }

  @Test
  void dropsAPeerThatNeverStartsTls() throws IOException {
    var peer = stranger(bind(counted.withTls(server).withConnectTimeout(BRIEF)));
    assertThat(peer.readToEnd()).doesNotContain(HandshakeFrame.MAGIC);
    assertThat(log()).isEmpty();
  }

  @Test
  void saysWhenTheContextIsNotInitialized() throws Exception {
    var unready = DEFAULTS.withTls(SSLContext.getInstance("TLS"));
    assertThat(refusal(bind(DEFAULTS.withTls(server)), unready))
        .hasMessageContaining("not initialized");
  }

  @Test
  void aSlowTrustManagerHoldsUpNoOtherConnection() throws Exception {
    var entered = new CompletableFuture<Boolean>();
    var verdict = new CompletableFuture<Boolean>();
    var slow =
        new X509TrustManager() {
          @Override
          public void checkServerTrusted(X509Certificate[] chain, String type)
              throws CertificateException {
            entered.complete(true);
            verdict.join();
            throw new CertificateException("too late");
          }

          @Override
          public void checkClientTrusted(X509Certificate[] chain, String type)
              throws CertificateException {
            throw new CertificateException("it serves no clients");
          }

          @Override
          public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
          }
        };
    var context = SSLContext.getInstance("TLS");
    context.init(null, new TrustManager[] {slow}, null);
    var acceptor = bind(DEFAULTS.withTls(server));
    var leaving = bind(DEFAULTS.withTls(server));

    try {
      var stuck = connect(byName(leaving, "localhost"), DEFAULTS.withTls(context));
      await(entered);
      leaving.close();
      failure(stuck, Kind.PEER_LOST);

      assertWorks(pair(acceptor, DEFAULTS.withTls(anonymous)));
    } finally {
      verdict.complete(true);
    }
  }
}
