import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.ChunkReceivedCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.server.NoOpRpcHandler;
import org.apache.spark.network.server.StreamManager;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Spark's block transfer alone: its transport server serves segments of a file, and its client
 * fetches them, as executors do in a shuffle. Arguments: {@code both}, {@code server} or {@code
 * turns PORT}. For the benchmark's turns the blocks are only counted.
 */
public final class SparkBlocks {
  private static final int BLOCK_BYTES = 1 << 20;
  private static final int BLOCKS = 32;
  private static final TransportConf SETTINGS =
      new TransportConf("shuffle", new MapConfigProvider(Map.of("spark.shuffle.io.mode", "EPOLL")));

  private SparkBlocks() {}

  public static void main(String[] args) {
    Program.run(
        () -> {
          if (args[0].equals("server")) {
            Program.serve(listen());
            return;
          }
          int port = args[0].equals("both") ? listen() : Integer.parseInt(args[1]);
          TransportClient client =
              new TransportContext(SETTINGS, new NoOpRpcHandler())
                  .createClientFactory()
                  .createClient(Program.HOST, port);
          if (args[0].equals("turns")) {
            Program.takeTurns(() -> fetchAll(client, false));
          } else {
            Counters.report("blocks", () -> fetchAll(client, true));
          }
        });
  }

  private static int listen() throws IOException {
    Path file = Files.createTempFile(Path.of(""), "blocks", ".data");
    try (var out = Files.newOutputStream(file)) {
      for (int i = 0; i < BLOCKS; i++) {
        out.write(Payload.of(i, BLOCK_BYTES));
      }
    }
    var blocks =
        new StreamManager() {
          @Override
          public ManagedBuffer getChunk(long stream, int block) {
            return new FileSegmentManagedBuffer(
                SETTINGS, file.toFile(), (long) block * BLOCK_BYTES, BLOCK_BYTES);
          }
        };
    var handler =
        new NoOpRpcHandler() {
          @Override
          public StreamManager getStreamManager() {
            return blocks;
          }
        };
    var context = new TransportContext(SETTINGS, handler);
    return context.createServer(Program.HOST, 0, new ArrayList<>()).getPort();
  }

  private static long fetchAll(TransportClient client, boolean checks) throws Exception {
    var fetched = new ArrayList<CompletableFuture<Long>>();
    for (int i = 0; i < BLOCKS; i++) {
      var bytes = new CompletableFuture<Long>();
      fetched.add(bytes);
      client.fetchChunk(
          0,
          i,
          new ChunkReceivedCallback() {
            @Override
            public void onSuccess(int block, ManagedBuffer buffer) {
              try {
                bytes.complete(checks ? check(block, buffer) : buffer.size());
              } catch (IOException | RuntimeException e) {
                bytes.completeExceptionally(e);
              }
            }

            @Override
            public void onFailure(int block, Throwable error) {
              bytes.completeExceptionally(error);
            }
          });
    }
    long sum = 0;
    for (CompletableFuture<Long> bytes : fetched) {
      sum += bytes.get(2, TimeUnit.MINUTES);
    }
    return sum;
  }

  private static long check(int block, ManagedBuffer buffer) throws IOException {
    ByteBuffer view = buffer.nioByteBuffer();
    byte[] bytes = new byte[view.remaining()];
    view.get(bytes);
    return Payload.check(Payload.of(block, BLOCK_BYTES), bytes);
  }
}
