// Measures the bandwidth of sends. With the library on the class path, as the README shows:
//
//   java SendBandwidth.java               both ends in this process
//   java SendBandwidth.java 9000          the server, which sends
//   java SendBandwidth.java node1 9000    the client, which receives
//
// Give both ends the same -Dworkers=4 -Dcount=1024 -Dsize=2097152. -Ddevice=soft needs no RDMA.

import module java.base;

import io.rdmaasync.*;

final class SendBandwidth {
  static final int WORKERS = Integer.getInteger("workers", 4);
  static final int COUNT = Integer.getInteger("count", 1024);
  static final int SIZE = Integer.getInteger("size", 2 << 20);
  static final Executor THREADS = Thread::startVirtualThread;

  /** Runs the workers, each on a virtual thread. They share one queue pair: RDMA's connection. */
  static void measure(QueuePair queuePair, boolean sends) {
    // A device reaches only memory that is registered with it, which allocate does.
    try (var memory = queuePair.domain().allocate((long) WORKERS * SIZE)) {
      memory.segment().fill((byte) 1);
      long start = System.nanoTime();
      var workers = new ArrayList<CompletableFuture<Void>>();
      for (long w = 0; w < WORKERS; w++) {
        MemorySlice buffer = memory.slice(w * SIZE, SIZE);
        workers.add(CompletableFuture.runAsync(() -> work(queuePair, buffer, sends), THREADS));
      }
      workers.forEach(CompletableFuture::join);
      long bytes = (long) WORKERS * COUNT * SIZE;
      double gigabits = 8.0 * bytes / (System.nanoTime() - start);
      System.out.printf(
          "%s %d bytes at %.2f Gbit/s%n", sends ? "Sent" : "Received", bytes, gigabits);
    }
    queuePair.shutdown(Duration.ofSeconds(30)).join();
  }

  /** A send lands in the peer's next receive, and waits if there is none yet. */
  static void work(QueuePair queuePair, MemorySlice buffer, boolean sends) {
    for (int n = 0; n < COUNT; n++) {
      // join() parks this virtual thread alone, while the other workers keep the device busy.
      if (sends) {
        queuePair.send(buffer).join();
      } else {
        queuePair.recv(buffer).join();
      }
    }
  }

  static void run(Device device, String[] args) throws IOException {
    IO.println("On device " + device.info().name());
    if (args.length == 2) {
      measure(Connector.to(device, args[0], Integer.parseInt(args[1])).connect().join(), false);
    } else if (args.length == 1) {
      var acceptor = Acceptor.bind(device, Integer.parseInt(args[0]));
      IO.println("Listening on port " + acceptor.localAddress().getPort());
      measure(acceptor.accept().join(), true);
    } else {
      var acceptor = Acceptor.bind(device, new InetSocketAddress("localhost", 0));
      var client = Connector.to(device, acceptor.localAddress()).connect().join();
      var server = acceptor.accept().join();
      var sending = CompletableFuture.runAsync(() -> measure(server, true), THREADS);
      measure(client, false);
      sending.join();
    }
  }

  static void main(String[] args) {
    if (!String.join(" ", args).matches("((\\S+ )?\\d{1,5})?") || WORKERS < 1 || COUNT < 1) {
      System.err.println("Give PORT, HOST PORT or nothing, and -Dworkers and -Dcount from 1");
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
      boolean wrapped = e instanceof CompletionException;
      System.err.println((wrapped ? Objects.requireNonNull(e.getCause()) : e).getMessage());
      System.exit(1);
    }
  }
}
