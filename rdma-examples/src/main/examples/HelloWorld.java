// A tour of send, receive, read, write and the atomics. With the library on the class path, as the
// README shows:
//
//   java HelloWorld.java               both ends in this process
//   java HelloWorld.java 9000          the server, for one client
//   java HelloWorld.java node1 9000    the client
//
// -Ddevice=soft on both ends needs no RDMA. iWARP has no immediate data, and cannot run this.

import module java.base;

import io.rdmaasync.*;

/**
 * Shows each RDMA operation once, in the ten steps of the example of the same name in rdmapp, a C++
 * library.
 */
public final class HelloWorld {
  /** Each word has five letters and a NUL. */
  private static final int WORD_BYTES = 6;

  private final boolean rdmapp;
  private final Duration timeout;

  /**
   * Creates the tour.
   *
   * @param rdmapp whether the peer is rdmapp's C++ program
   * @param timeout how long to wait for the peer at the end
   */
  public HelloWorld(boolean rdmapp, Duration timeout) {
    this.rdmapp = rdmapp;
    this.timeout = timeout;
  }

  /** Runs the server on a queue pair, which is RDMA's connection. */
  public void server(QueuePair qp, Consumer<String> say) {
    // A device reaches only memory that is registered with it, which allocate does.
    try (var message = qp.domain().allocate(WORD_BYTES);
        var shared = qp.domain().allocate(WORD_BYTES, Access.REMOTE_READ, Access.REMOTE_WRITE);
        var counter = qp.domain().allocate(Long.BYTES, Access.REMOTE_ATOMIC)) {
      // Steps 1 and 2: a send lands in the peer's next receive.
      message.segment().setString(0, "hello");
      qp.send(message).join();
      say.accept("Sent to client: hello");
      qp.recv(message).join();
      say.accept("Received from client: " + word(message));

      // Steps 3 to 5: the client reads and writes our memory, and our CPU takes no part. We hear of
      // the write only because it carries immediate data: a 32-bit number, which arrives in a
      // receive.
      shared.segment().setString(0, "hello");
      offer(qp, shared.remote());
      int immediate = awaitWrite(qp);
      say.accept("Written by client (imm=" + immediate + "): " + word(shared));

      // Steps 6 to 10: atomics. The client does not wait for us, so the first line may show 4422.
      counter.segment().set(ValueLayout.JAVA_LONG, 0, 42);
      offer(qp, counter.remote());
      awaitWrite(qp);
      say.accept("Fetched and added by client: " + counter.segment().get(ValueLayout.JAVA_LONG, 0));
      awaitWrite(qp);
      say.accept(
          "Compared and swapped by client: " + counter.segment().get(ValueLayout.JAVA_LONG, 0));
      qp.shutdown(timeout).join();
    }
  }

  /** Runs the client. */
  public void client(QueuePair qp, Consumer<String> say) {
    // On an iWARP card the reply to a read arrives as a write, so the buffer must allow that.
    try (var message = qp.domain().allocate(WORD_BYTES, Access.REMOTE_WRITE)) {
      // Steps 1 and 2.
      qp.recv(message).join();
      say.accept("Received from server: " + word(message));
      message.segment().setString(0, "world");
      qp.send(message).join();
      say.accept("Sent to server: world");

      // Steps 3 to 5.
      RemoteMemory shared = awaitOffer(qp);
      qp.read(message, shared).join();
      say.accept("Read from server: " + word(message));
      message.segment().setString(0, "world");
      qp.writeWithImmediate(message, shared, peerOrder(1)).join();

      // Steps 6 to 10. Each atomic yields the old value.
      RemoteMemory counter = awaitOffer(qp);
      say.accept("Fetched and added from server: " + qp.fetchAndAdd(counter, 1).join());
      qp.writeWithImmediate(message, shared, peerOrder(1)).join();
      long old = qp.compareAndSwap(counter, 43, 4422).join();
      say.accept("Compared and swapped from server: " + old);
      qp.writeWithImmediate(message, shared, peerOrder(1)).join();
      qp.shutdown(timeout).join();
    }
  }

  /** Sends the address, length and key with which the peer can reach some of our memory. */
  private static void offer(QueuePair qp, RemoteMemory memory) {
    try (var descriptor = qp.domain().allocate(RemoteMemory.BYTES)) {
      descriptor.segment().copyFrom(MemorySegment.ofArray(memory.toBytes()));
      qp.send(descriptor).join();
    }
  }

  private static RemoteMemory awaitOffer(QueuePair qp) {
    try (var descriptor = qp.domain().allocate(RemoteMemory.BYTES)) {
      long length = qp.recv(descriptor).join().length();
      return RemoteMemory.fromBytes(
          descriptor.segment().asSlice(0, length).toArray(ValueLayout.JAVA_BYTE));
    }
  }

  /** A write with immediate data uses up a receive, but puts no bytes in it. */
  private int awaitWrite(QueuePair qp) {
    var immediate = qp.recv(LocalMemory.empty()).join().immediate();
    return peerOrder(
        immediate.orElseThrow(
            () -> new RdmaException(RdmaException.Kind.PROTOCOL, "no immediate data came")));
  }

  /** Immediate data is big-endian, but rdmapp leaves it little-endian on x86 and ARM. */
  private int peerOrder(int immediate) {
    return rdmapp ? Integer.reverseBytes(immediate) : immediate;
  }

  private static String word(MemorySlice memory) {
    String text =
        new String(memory.segment().toArray(ValueLayout.JAVA_BYTE), StandardCharsets.US_ASCII);
    return text.split("\0", 2)[0].replaceAll("\\P{Print}", "?");
  }

  private static void run(Device device, String[] args) throws Exception {
    Duration timeout = Duration.ofSeconds(30);
    var tour = new HelloWorld(false, timeout);
    if (args.length == 2) {
      tour.client(
          Connector.to(device, args[0], Integer.parseInt(args[1])).connect(timeout), IO::println);
    } else if (args.length == 1) {
      var acceptor = Acceptor.bind(device, Integer.parseInt(args[0]));
      IO.println("Listening on port " + acceptor.localAddress().getPort());
      tour.server(acceptor.accept().join(), IO::println);
    } else {
      var acceptor =
          Acceptor.bind(device, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      var client = Connector.to(device, acceptor.localAddress()).connect(timeout);
      var server = acceptor.accept(timeout);
      var serving =
          CompletableFuture.runAsync(
              () -> tour.server(server, IO::println), Thread::startVirtualThread);
      tour.client(client, IO::println);
      serving.join();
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
