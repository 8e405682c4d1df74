// A server that returns each message to its sender, and its client. With the library on the class
// path, as the README shows:
//
//   java Echo.java               both ends in this process
//   java Echo.java 9000          the server, until Ctrl-C
//   java Echo.java node1 9000    a client
//
// -Ddevice=soft on both ends needs no RDMA.

import module java.base;

import io.rdmaasync.*;

/** A server with a virtual thread for each client, on {@link MessageChannel}, and its client. */
public final class Echo {
  /** A message channel carries whole messages, so there is no memory to register. */
  public static final ConnectionOptions OPTIONS =
      ConnectionOptions.defaults()
          .withMessageChannel(ChannelOptions.defaults().withMaxMessageBytes(1 << 20));

  /** The longest wait for the peer's answer. */
  public static final Duration TIMEOUT = Duration.ofSeconds(30);

  private Echo() {}

  /** Serves clients until the acceptor closes, which fails {@code accept()}. */
  public static void serve(Acceptor acceptor, Consumer<String> log) {
    while (true) {
      QueuePair client = acceptor.accept().join();
      Thread.startVirtualThread(() -> echo(client.channel(), log));
    }
  }

  private static void echo(MessageChannel channel, Consumer<String> log) {
    try (channel) {
      // An empty Optional means that the client has ended the connection in order.
      Optional<byte[]> message = channel.recv().join();
      while (message.isPresent()) {
        channel.send(message.get()).join();
        message = channel.recv().join();
      }
      channel.shutdown(TIMEOUT).join();
    } catch (CompletionException e) {
      // One client's failure is no reason to stop serving the others.
      if (e.getCause() instanceof RdmaException cause
          && cause.kind() != RdmaException.Kind.CLOSED) {
        log.accept("Lost a client: " + cause.getMessage());
      }
    }
  }

  /** Sends each text, checks and prints its reply, and ends the connection. */
  public static void call(MessageChannel channel, List<String> texts, Consumer<String> out)
      throws IOException, InterruptedException, ExecutionException {
    try (channel) {
      for (String text : texts) {
        byte[] message = text.getBytes(StandardCharsets.UTF_8);
        channel.send(message).get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
        byte[] reply = channel.recv(TIMEOUT).orElseThrow(() -> new IOException("no reply came"));
        if (!Arrays.equals(reply, message)) {
          throw new IOException("the reply differs from the message; is the server an echo?");
        }
        out.accept(new String(reply, StandardCharsets.UTF_8));
      }
      channel.shutdown(TIMEOUT).join();
    } catch (TimeoutException e) {
      throw new IOException("no reply came within " + TIMEOUT.toSeconds() + " s", e);
    }
  }

  private static void run(Device device, String[] args) throws Exception {
    if (args.length == 2) {
      var connector = Connector.to(device, args[0], Integer.parseInt(args[1]), OPTIONS);
      call(connector.connect(TIMEOUT).channel(), List.of("hello"), IO::println);
    } else if (args.length == 1) {
      var acceptor = Acceptor.bind(device, Integer.parseInt(args[0]), OPTIONS);
      IO.println("Listening on port " + acceptor.localAddress().getPort());
      serve(acceptor, System.err::println);
    } else {
      var acceptor =
          Acceptor.bind(
              device, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), OPTIONS);
      var client = Connector.to(device, acceptor.localAddress(), OPTIONS).connect(TIMEOUT);
      var server = acceptor.accept(TIMEOUT);
      Thread.startVirtualThread(() -> echo(server.channel(), System.err::println));
      call(client.channel(), List.of("hello"), IO::println);
    }
  }

  static void main(String[] args) {
    if (!String.join(" ", args).matches("((\\S+ )?\\d{1,5})?")) {
      System.err.println("Give PORT, HOST PORT or nothing");
      System.exit(2);
    }
    // Closing the device closes all that was made from it.
    String name = System.getProperty("device");
    try (var device =
        name != null
            ? Device.open(name)
            : args.length > 0 ? Device.open() : Device.openOrSoftware()) {
      run(device, args);
    } catch (Exception e) {
      boolean wrapped = e instanceof CompletionException || e instanceof ExecutionException;
      System.err.println(
          wrapped && e.getCause() != null ? e.getCause().getMessage() : e.getMessage());
      System.exit(1);
    }
  }
}
