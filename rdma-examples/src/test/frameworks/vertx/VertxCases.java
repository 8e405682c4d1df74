import static java.util.concurrent.TimeUnit.MINUTES;

import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.WebSocket;
import io.vertx.core.http.WebSocketClientOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import java.nio.file.Files;
import java.nio.file.Path;

/** Vert.x's server and clients, with each protocol. Argument: a key store. */
public final class VertxCases {
  private static final byte[] BODY = Payload.of(1, 4 << 20);
  private static final String FILE = "vertx-body";
  private static final int MESSAGES = 64;

  private VertxCases() {}

  public static void main(String[] args) {
    Program.run(
        () -> {
          // Its own resolver could ask a name server.
          System.setProperty("vertx.disableDnsResolver", "true");
          Keys keys = Keys.from(args[0]);
          Files.write(Path.of(FILE), BODY);
          Vertx vertx = Vertx.vertx();
          run(vertx, "HTTP/1.1", HttpVersion.HTTP_1_1, false, keys);
          run(vertx, "HTTP/2", HttpVersion.HTTP_2, false, keys);
          run(vertx, "HTTP/1.1 with TLS", HttpVersion.HTTP_1_1, true, keys);
          run(vertx, "HTTP/2 with TLS", HttpVersion.HTTP_2, true, keys);
        });
  }

  private static void run(Vertx vertx, String name, HttpVersion version, boolean tls, Keys keys)
      throws Exception {
    var serving =
        new HttpServerOptions()
            .setSsl(tls)
            .setUseAlpn(tls)
            .setKeyCertOptions(KeyCertOptions.wrap(keys.own()));
    int port =
        vertx
            .createHttpServer(serving)
            .requestHandler(VertxCases::answer)
            .webSocketHandler(socket -> socket.binaryMessageHandler(socket::writeBinaryMessage))
            .listen(0, Program.HOST)
            .await(1, MINUTES)
            .actualPort();
    var trusted = TrustOptions.wrap(keys.trusted());
    HttpClient client =
        vertx.createHttpClient(
            new HttpClientOptions()
                .setDefaultHost(Program.HOST)
                .setDefaultPort(port)
                .setProtocolVersion(version)
                .setHttp2ClearTextUpgrade(false)
                .setSsl(tls)
                .setUseAlpn(tls)
                .setTrustOptions(trusted));
    Counters.report(name + ", echo", () -> fetch(client, version, HttpMethod.POST, BODY));
    Counters.report(name + ", file", () -> fetch(client, version, HttpMethod.GET, new byte[0]));
    if (version == HttpVersion.HTTP_1_1) {
      var sockets =
          vertx.createWebSocketClient(
              new WebSocketClientOptions().setSsl(tls).setTrustOptions(trusted));
      Counters.report(
          name + ", WebSocket",
          () ->
              sockets.connect(port, Program.HOST, "/").compose(VertxCases::talk).await(1, MINUTES));
      sockets.close().await(1, MINUTES);
    }
    client.close().await(1, MINUTES);
  }

  private static void answer(HttpServerRequest request) {
    if (request.method() == HttpMethod.POST) {
      request.body().onSuccess(request.response()::end);
    } else {
      request.response().sendFile(FILE);
    }
  }

  private static int fetch(HttpClient client, HttpVersion version, HttpMethod method, byte[] body)
      throws Exception {
    return client
        .request(method, "/")
        .compose(
            request ->
                request
                    .send(Buffer.buffer(body))
                    .expecting(response -> response.version() == version)
                    .compose(response -> response.body()))
        .map(received -> Payload.check(BODY, received.getBytes()))
        .await(1, MINUTES);
  }

  private static Future<Integer> talk(WebSocket socket) {
    Future<Integer> checked = Future.succeededFuture(0);
    for (int i = 0; i < MESSAGES; i++) {
      byte[] message = Payload.of(i, 32 << 10);
      checked =
          checked.compose(
              sum -> {
                Promise<Buffer> echo = Promise.promise();
                socket
                    .binaryMessageHandler(echo::complete)
                    .writeBinaryMessage(Buffer.buffer(message));
                return echo.future().map(bytes -> sum + Payload.check(message, bytes.getBytes()));
              });
    }
    return checked;
  }
}
