// A store of fixed-size blocks, on calls. With the library on the class path, as the README shows,
// `java BlockStore.java` puts one block and gets it back. -Ddevice=soft needs no RDMA.

import module java.base;

import io.rdmaasync.*;

/** The server, and a client for one thread. A request is a block's number, and to put its bytes. */
public final class BlockStore {
  public static final int BLOCKS = 64;
  public static final int BLOCK_BYTES = 64 << 10;
  private static final ValueLayout.OfInt NUMBER =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final CallClient client;
  private final MemoryRegion buffer;

  /** The access lets the server read a put from the buffer, and write a get into it. */
  public BlockStore(Device device, CallClient client) {
    this.client = client;
    buffer = device.allocate(4 + BLOCK_BYTES, Access.REMOTE_READ, Access.REMOTE_WRITE);
  }

  /** Returns the bytes that {@link #put} stores and {@link #get} fills. */
  public MemorySegment block() {
    return buffer.segment().asSlice(4);
  }

  public void put(int number) {
    client.call(numbered(number), TIMEOUT).join();
  }

  public void get(int number) {
    client.call(numbered(number).slice(0, 4), buffer.slice(4, BLOCK_BYTES), TIMEOUT).join();
  }

  private MemorySlice numbered(int number) {
    buffer.segment().set(NUMBER, 0, number);
    return buffer;
  }

  /** Serves until it is closed. A bad request throws, which fails that call alone. */
  public static CallServer serve(Device device, InetSocketAddress address) {
    var blocks = Stream.generate(() -> device.allocate(BLOCK_BYTES)).limit(BLOCKS).toList();
    CallHandler handler =
        call -> {
          var number = MemorySegment.ofArray(new byte[4]);
          call.copyRequest(0, number);
          MemorySlice block = blocks.get(number.get(NUMBER, 0));
          synchronized (block) {
            if (call.requestLength() == 4) {
              call.reply(block); // no copy; it returns when the device has read the block
            } else {
              call.copyRequest(4, block.segment());
              call.reply();
            }
          }
        };
    var limits = CallOptions.defaults().withMaxBodyBytes(4 + BLOCK_BYTES).withMemoryBytes(1 << 20);
    return CallServer.bind(device, address, limits, handler);
  }

  static void main() {
    String name = System.getProperty("device");
    try (var device = name != null ? Device.open(name) : Device.openOrSoftware();
        var server = serve(device, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        var client = CallClient.to(device, server.localAddress())) {
      var store = new BlockStore(device, client);
      store.block().setString(0, "hello");
      store.put(7);
      store.block().fill((byte) 0);
      store.get(7);
      IO.println(store.block().getString(0));
    } catch (RdmaException | CompletionException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }
}
