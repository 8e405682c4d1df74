// Copies a file with one-sided reads. With the library on the class path, as the README shows:
//
//   java FileCopy.java 9000 NEW_FILE      the server, for one file of up to 64 GiB
//   java FileCopy.java node1 9000 FILE    the client
//
// -Ddevice=soft on both ends needs no RDMA.

import module java.base;

import io.rdmaasync.*;

/**
 * Copies a file with RDMA reads, in which the server fetches the client's memory with no help from
 * the client's CPU. A {@link MessageChannel} carries the small messages around them.
 *
 * <ol>
 *   <li>The client fills its buffer with a chunk, and sends the buffer's {@link RemoteMemory}.
 *   <li>The server reads the chunk, and answers with an empty message, so that the buffer can be
 *       filled again.
 *   <li>After the last chunk, the client sends the file's SHA-256. The server checks it, gives the
 *       file its name, and answers once more.
 * </ol>
 */
public final class FileCopy {
  private static final int CHUNK_BYTES = 1 << 20;
  private static final int CHECKSUM_BYTES = 32;
  private static final byte[] DONE = {};
  private static final Duration TIMEOUT = Duration.ofMinutes(5);

  /** The largest file that a server takes unless it is told otherwise. */
  public static final long DEFAULT_MAX_BYTES = 64L << 30;

  /** What both ends connect with. */
  public static final ConnectionOptions OPTIONS =
      ConnectionOptions.defaults()
          .withMessageChannel(ChannelOptions.defaults().withMaxMessageBytes(CHECKSUM_BYTES));

  /** The client's file is above the server's limit. */
  public static final class TooLarge extends RuntimeException {
    TooLarge(long maxBytes) {
      super("the file is larger than " + maxBytes + " bytes");
    }
  }

  private FileCopy() {}

  /** Sends the file, and returns its checksum. */
  public static byte[] send(MessageChannel channel, Path source) throws Exception {
    var digest = MessageDigest.getInstance("SHA-256");
    try (var file = FileChannel.open(source);
        var buffer = channel.queuePair().domain().allocate(CHUNK_BYTES, Access.REMOTE_READ)) {
      ByteBuffer bytes = buffer.segment().asByteBuffer();
      while (file.read(bytes.clear()) > 0) {
        // The offer holds the address, length and key with which the peer can read this chunk.
        byte[] offer = buffer.slice(0, bytes.position()).remote().toBytes();
        await(channel.send(offer));
        digest.update(bytes.flip());
        next(channel);
      }
    } catch (IOException e) {
      throw new IOException("cannot read " + source + ": " + e.getMessage(), e);
    }
    byte[] checksum = digest.digest();
    await(channel.send(checksum));
    next(channel);
    await(channel.shutdown(TIMEOUT));
    return checksum;
  }

  /** Receives a file, which appears only when it is whole, and returns its checksum. */
  public static byte[] receive(MessageChannel channel, Path target, long maxBytes)
      throws Exception {
    var digest = MessageDigest.getInstance("SHA-256");
    Path partial = target.resolveSibling(".file_copy-" + UUID.randomUUID());
    byte[] message;
    try (var file =
            FileChannel.open(partial, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        var buffer = channel.queuePair().domain().allocate(CHUNK_BYTES, readAccess(channel))) {
      message = next(channel);
      while (message.length != CHECKSUM_BYTES) {
        RemoteMemory offer = checkOffer(message);
        if (offer.length() > maxBytes - file.position()) {
          throw new TooLarge(maxBytes);
        }
        MemorySlice chunk = buffer.slice(0, offer.length());
        await(channel.queuePair().read(chunk, offer));
        // The client fills its buffer again while this side writes.
        await(channel.send(DONE));
        ByteBuffer bytes = chunk.segment().asByteBuffer();
        digest.update(bytes.duplicate());
        while (bytes.hasRemaining()) {
          file.write(bytes);
        }
        message = next(channel);
      }
      if (!Arrays.equals(message, digest.digest())) {
        throw failure("the checksums differ, so nothing was kept; copy it again");
      }
      file.force(true);
      publish(partial, target);
    } catch (FileAlreadyExistsException e) {
      throw new IOException(target + " appeared during the copy, and was left as it is", e);
    } catch (IOException e) {
      throw new IOException("cannot write " + target + ": " + e.getMessage(), e);
    } finally {
      Files.deleteIfExists(partial);
    }
    // The file is whole, whether or not the client stays to hear so.
    var told = channel.send(DONE).thenCompose(_ -> channel.shutdown(TIMEOUT));
    told.orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS).exceptionally(_ -> null).join();
    return message;
  }

  /** On an iWARP card the reply to a read arrives as a write, so its buffer must allow that. */
  private static Access[] readAccess(MessageChannel channel) {
    boolean iwarp = channel.queuePair().domain().device().info().isIwarp();
    return iwarp ? new Access[] {Access.REMOTE_WRITE} : new Access[0];
  }

  private static RemoteMemory checkOffer(byte[] message) {
    RemoteMemory offer =
        message.length == RemoteMemory.BYTES ? RemoteMemory.fromBytes(message) : null;
    if (offer == null || offer.length() == 0 || offer.length() > CHUNK_BYTES) {
      throw failure("the client offered no chunk of up to 1 MiB; is it file_copy?");
    }
    return offer;
  }

  /**
   * Gives the file its name. It makes a link, because that never replaces a file that has just
   * appeared.
   */
  private static void publish(Path partial, Path target) throws IOException {
    try {
      Files.createLink(target, partial);
    } catch (FileSystemException | UnsupportedOperationException e) {
      // Some file systems have no links. A move also refuses a target that exists.
      Files.move(partial, target);
    }
  }

  private static byte[] next(MessageChannel channel) throws InterruptedException {
    Optional<byte[]> message;
    try {
      message = channel.recv(TIMEOUT);
    } catch (TimeoutException | RdmaException e) {
      throw explain(e);
    }
    return message.orElseThrow(() -> failure("the peer left before the end of the copy"));
  }

  private static void await(CompletableFuture<?> future) throws InterruptedException {
    try {
      future.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      throw explain(e);
    } catch (ExecutionException e) {
      throw explain(Objects.requireNonNull(e.getCause()));
    }
  }

  private static RuntimeException explain(Throwable cause) {
    return switch (cause) {
      case TimeoutException _ -> failure("the peer did nothing for 5 minutes");
      case RdmaException lost when lost.kind() == RdmaException.Kind.PEER_LOST ->
          failure("the peer gave up; see its output (" + lost.getMessage() + ")");
      default -> new CompletionException(cause);
    };
  }

  private static RdmaException failure(String message) {
    return new RdmaException(RdmaException.Kind.PROTOCOL, message);
  }

  private static byte[] run(Device device, String[] args) throws Exception {
    Path file = Path.of(args[args.length - 1]);
    if (args.length == 3) {
      var connector = Connector.to(device, args[0], Integer.parseInt(args[1]), OPTIONS);
      return send(connector.connect(TIMEOUT).channel(), file);
    }
    if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
      throw new IOException(file + " exists already; name a new file");
    }
    var acceptor = Acceptor.bind(device, Integer.parseInt(args[0]), OPTIONS);
    IO.println("Listening on port " + acceptor.localAddress().getPort());
    return receive(acceptor.accept().join().channel(), file, DEFAULT_MAX_BYTES);
  }

  static void main(String[] args) {
    if (args.length < 2 || args.length > 3 || !args[args.length - 2].matches("\\d{1,5}")) {
      System.err.println("Give PORT NEW_FILE for the server, or HOST PORT FILE for the client");
      System.exit(2);
    }
    // Closing the device closes all that was made from it.
    String name = System.getProperty("device");
    try (var device = name != null ? Device.open(name) : Device.open()) {
      IO.println(HexFormat.of().formatHex(run(device, args)));
    } catch (Exception e) {
      boolean wrapped = e instanceof CompletionException || e instanceof ExecutionException;
      System.err.println(
          wrapped && e.getCause() != null ? e.getCause().getMessage() : e.getMessage());
      System.exit(1);
    }
  }
}
