// A store of blocks in files, on calls. With the library on the class path, as the README shows,
// `java BlockStore.java` puts one block and gets it back. -Ddevice=soft needs no RDMA.

import module java.base;

import io.rdmaasync.*;

/** A request is PUT or GET, a block's number, and to put, its bytes. Nobody registers memory. */
public record BlockStore(CallClient client) {
  public static final int BLOCKS = 64;
  public static final int MAX_BLOCK_BYTES = 4 << 20;
  private static final byte PUT = 1;
  private static final byte GET = 2;
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  public void put(int number, byte[] block) {
    var request = ByteBuffer.allocate(5 + block.length).put(PUT).putInt(number).put(block);
    client.call(request.array(), TIMEOUT).join();
  }

  /** Returns the block, however long it is, in a lease to close. One that was not put is empty. */
  public ReplyLease get(int number) {
    byte[] request = ByteBuffer.allocate(5).put(GET).putInt(number).array();
    return client.callForLease(request, TIMEOUT).join();
  }

  /** Serves until it is closed. A bad request throws, which fails that call alone. */
  public static CallServer serve(Device device, InetSocketAddress address, Path folder) {
    CallHandler handler =
        call -> {
          var request = ByteBuffer.wrap(call.requestBytes());
          byte order = request.get();
          Path block = folder.resolve("block-" + Objects.checkIndex(request.getInt(), BLOCKS));
          if (order == PUT) {
            // A get that is under way keeps the old file, so no call needs a lock.
            byte[] bytes = Arrays.copyOfRange(request.array(), 5, request.limit());
            Path draft = Files.write(Files.createTempFile(folder, "draft", ""), bytes);
            Files.move(draft, block, StandardCopyOption.ATOMIC_MOVE);
            call.reply();
          } else if (Files.exists(block)) {
            try (var file = FileChannel.open(block)) {
              call.reply(file, 0, file.size()); // from the file into the caller's lease
            }
          } else {
            call.reply();
          }
        };
    var limits = CallOptions.defaults().withMaxBodyBytes(5 + MAX_BLOCK_BYTES);
    return CallServer.bind(device, address, limits, handler);
  }

  /** Returns a new folder, which goes with its blocks when the JVM exits. */
  public static Path temporaryFolder() throws IOException {
    Path folder = Files.createTempDirectory("blocks");
    folder.toFile().deleteOnExit();
    IntStream.range(0, BLOCKS).forEach(n -> folder.resolve("block-" + n).toFile().deleteOnExit());
    return folder;
  }

  static void main() {
    String name = System.getProperty("device");
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (var device = name != null ? Device.open(name) : Device.openOrSoftware();
        var server = serve(device, address, temporaryFolder());
        var client = CallClient.to(device, server.localAddress())) {
      var store = new BlockStore(client);
      store.put(7, Arrays.copyOf("hello".getBytes(StandardCharsets.UTF_8), 1 << 20));
      try (var block = store.get(7)) {
        IO.println(block.segment().getString(0));
      }
    } catch (RdmaException | CompletionException | IOException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }
}
