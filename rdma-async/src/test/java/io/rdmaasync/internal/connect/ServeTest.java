package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class ServeTest extends Rig {
  private static final ConnectionOptions CHANNELS = DEFAULTS.withMessageChannel();

  @Test
  void handlersRunSideBySideAndOutliveTheAcceptor() {
    var acceptor = bind(DEFAULTS);
    var threads = new CopyOnWriteArrayList<Thread>();
    var mayReturn = new CompletableFuture<Boolean>();
    var serving =
        acceptor.serve(
            _ -> {
              threads.add(Thread.currentThread());
              mayReturn.get();
            });
    var clients = awaitAll(List.of(connect(acceptor, DEFAULTS), connect(acceptor, DEFAULTS)));
    until("both are served", () -> threads.size() == 2);
    assertThat(threads).doesNotHaveDuplicates().allMatch(Thread::isVirtual);

    acceptor.close();
    Await.staysPending(serving);
    assertThat(clients).noneMatch(client -> client.closed().isDone());
    mayReturn.complete(true);
    await(serving);
    assertThat(clients).allMatch(client -> await(client.closed()).kind() == Kind.PEER_CLOSED);
  }

  @Test
  void messagesThatAHandlerDidNotWaitForArrive() {
    var acceptor = bind(CHANNELS);
    var _ =
        acceptor.serve(
            client -> {
              for (int i = 0; i < 100; i++) {
                var _ = client.channel().send(new byte[] {(byte) i});
              }
            });
    var channel = await(connect(acceptor, CHANNELS)).channel();

    for (int i = 0; i < 100; i++) {
      assertThat(await(channel.recv()).orElseThrow()).containsExactly(i);
    }
    assertThat(await(channel.recv())).isEmpty();
  }

  @Test
  void aStreamEndsCleanlyAfterItsBytes() throws IOException {
    var streams = DEFAULTS.withByteStream();
    var acceptor = bind(streams);
    byte[] bytes = Bytes.pattern(1, 1 << 20);
    var _ = acceptor.serve(client -> client.stream().outputStream().write(bytes));

    assertThat(await(connect(acceptor, streams)).stream().inputStream().readAllBytes())
        .isEqualTo(bytes);
  }

  @Test
  void aHandlerThatThrowsAbortsItsOwnConnectionAndIsLogged() {
    var acceptor = bind(CHANNELS);
    var _ =
        acceptor.serve(
            client -> {
              byte[] request = client.channel().recv().join().orElseThrow();
              if (request.length == 0) {
                throw new IOException("the disk is full");
              }
              client.channel().send(request).join();
            });
    var unlucky = await(connect(acceptor, CHANNELS)).channel();
    var _ = unlucky.send(new byte[0]);
    failure(unlucky.recv(), Kind.PEER_LOST);
    awaitLogged("the disk is full");

    var next = await(connect(acceptor, CHANNELS)).channel();
    await(next.send(new byte[] {1}));
    assertThat(await(next.recv()).orElseThrow()).containsExactly(1);
  }

  @Test
  void aClientThatGoesAwayIsNoFailureOfTheHandler() {
    var acceptor = bind(CHANNELS);
    var started = new CompletableFuture<Boolean>();
    var serving =
        acceptor.serve(
            client -> {
              started.complete(true);
              client.channel().recv().get();
            });
    var client = await(connect(acceptor, CHANNELS));
    await(started);
    client.close();
    acceptor.close();

    await(serving);
    assertThat(log()).doesNotContain("handler");
  }

  @Test
  void aCloseThatLosesBytesIsAWarning() {
    // The write fits into both ends' buffers together, but not into the reader's alone.
    var buffers =
        StreamOptions.defaults().withReceiveBufferBytes(128 << 10).withSendBufferBytes(64 << 10);
    var streams = DEFAULTS.withByteStream(buffers.withCloseTimeout(BRIEF));
    var acceptor = bind(streams);
    var _ = acceptor.serve(client -> client.stream().outputStream().write(new byte[160_000]));

    await(connect(acceptor, streams));

    awaitLogged("sent may not have arrived");
  }

  @Test
  void aShutdownThatLosesASendIsAWarning() {
    var acceptor = bind(DEFAULTS);
    var server = new CompletableFuture<Thread>();
    var _ =
        acceptor.serve(
            client -> {
              var _ = client.send(fabric.own(client.domain().allocate(8)));
              server.complete(Thread.currentThread());
            });
    var client = await(connect(acceptor, DEFAULTS));
    until("the shutdown waits", () -> await(server).getState() == Thread.State.WAITING);

    client.close();

    awaitLogged("sent may not have arrived");
  }

  @Test
  void aHandlerThatAbortsCausesNoWarning() {
    var streams = DEFAULTS.withByteStream();
    var acceptor = bind(streams);
    var serving =
        acceptor.serve(
            client -> {
              client.stream().outputStream().write(new byte[160_000]);
              client.close();
            });

    await(await(connect(acceptor, streams)).closed());
    acceptor.close();

    await(serving);
    assertThat(log()).doesNotContain("handler");
  }
}
