import java.lang.management.ManagementFactory;
import java.util.concurrent.Callable;

/** How these programs start, take the benchmark's turns, and end. */
final class Program {
  /** The lab's own address, or else loopback. */
  static final String HOST = System.getenv().getOrDefault("RDMA_ADDR", "127.0.0.1");

  interface Body {
    void run() throws Exception;
  }

  private Program() {}

  /** Ends the JVM after the body, also if that fails while a framework's threads go on. */
  static void run(Body body) {
    try {
      body.run();
    } catch (Exception | Error e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  /** Says where a server listens, and waits for the input to end. */
  static void serve(int port) {
    System.err.println("listening on " + HOST + ":" + port);
    while (IO.readln() != null) {
      // The input ends with whoever started the server.
    }
  }

  /** Is the program's side of the benchmark's WarmProgram. A step returns how much it did. */
  static void takeTurns(Callable<? extends Number> step) throws Exception {
    for (String line; (line = IO.readln()) != null; ) {
      long start = System.nanoTime();
      double done = 0;
      do {
        done += step.call().doubleValue();
      } while (System.nanoTime() - start < Long.parseLong(line));
      double rate = done * 1e9 / (System.nanoTime() - start);
      IO.println(rate + " " + ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
    }
  }
}
