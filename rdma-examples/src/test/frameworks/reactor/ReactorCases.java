import io.netty.resolver.DefaultAddressResolverGroup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.Http11SslContextSpec;
import reactor.netty.http.Http2SslContextSpec;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.tcp.SslProvider.GenericSslContextSpec;

/** Reactor Netty's server and client, with each protocol. Argument: a key store. */
public final class ReactorCases {
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final byte[] BODY = Payload.of(1, 4 << 20);
  private static final int MESSAGES = 64;

  private ReactorCases() {}

  public static void main(String[] args) {
    Program.run(
        () -> {
          Keys keys = Keys.from(args[0]);
          Path file = Files.write(Path.of("reactor-body"), BODY);
          run("HTTP/1.1", HttpProtocol.HTTP11, file, null, null);
          run("HTTP/2", HttpProtocol.H2C, file, null, null);
          run(
              "HTTP/1.1 with TLS",
              HttpProtocol.HTTP11,
              file,
              Http11SslContextSpec.forServer(keys.own()),
              Http11SslContextSpec.forClient().configure(tls -> tls.trustManager(keys.trusted())));
          run(
              "HTTP/2 with TLS",
              HttpProtocol.H2,
              file,
              Http2SslContextSpec.forServer(keys.own()),
              Http2SslContextSpec.forClient().configure(tls -> tls.trustManager(keys.trusted())));
        });
  }

  private static void run(
      String name,
      HttpProtocol protocol,
      Path file,
      GenericSslContextSpec<?> serverTls,
      GenericSslContextSpec<?> clientTls)
      throws Exception {
    HttpServer server =
        HttpServer.create()
            .host(Program.HOST)
            .protocol(protocol)
            .route(
                routes ->
                    routes
                        .post("/echo", (in, out) -> out.send(in.receive().aggregate().retain()))
                        .get("/file", (_, out) -> out.sendFile(file))
                        .ws(
                            "/socket",
                            (in, out) -> out.send(in.aggregateFrames().receive().retain())));
    var bound =
        (serverTls == null ? server : server.secure(s -> s.sslContext(serverTls))).bindNow();
    HttpClient plain =
        HttpClient.create()
            .resolver(DefaultAddressResolverGroup.INSTANCE)
            .host(Program.HOST)
            .port(bound.port())
            .protocol(protocol);
    HttpClient client = clientTls == null ? plain : plain.secure(s -> s.sslContext(clientTls));
    Counters.report(
        name + ", echo",
        () ->
            check(client.post().uri("/echo").send((_, out) -> out.sendByteArray(Mono.just(BODY)))));
    Counters.report(name + ", file", () -> check(client.get().uri("/file")));
    if (protocol == HttpProtocol.HTTP11) {
      Counters.report(name + ", WebSocket", () -> talk(client));
    }
    bound.disposeNow();
  }

  private static int check(HttpClient.ResponseReceiver<?> request) {
    return Payload.check(BODY, request.responseContent().aggregate().asByteArray().block(PATIENCE));
  }

  private static int talk(HttpClient client) {
    Flux<byte[]> messages = Flux.range(0, MESSAGES).map(ReactorCases::message);
    return client
        .websocket()
        .uri("/socket")
        .handle(
            (in, out) ->
                in.aggregateFrames()
                    .receive()
                    .asByteArray()
                    .take(MESSAGES)
                    .index((i, echo) -> Payload.check(message(i), echo))
                    .mergeWith(out.sendByteArray(messages).then().cast(Integer.class)))
        .reduce(0, Integer::sum)
        .block(PATIENCE);
  }

  private static byte[] message(long number) {
    return Payload.of(number, 32 << 10);
  }
}
