package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.SocketWatch;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Settles whether a link uses shared memory, between its hello and its first frame. Both ends take
 * the same steps, and after each of the first two they exchange a byte that says whether all is
 * well so far.
 *
 * <ol>
 *   <li>Create this end's file, under the random name from the hello.
 *   <li>Map the peer's file, and check its owner and its token.
 *   <li>Remove both names. Use the files if all four bytes said yes, and otherwise TCP.
 * </ol>
 *
 * <p>The last step is taken however the others end. It runs on the {@link SharedLoop}, but for the
 * file I/O.
 */
final class RingSetup {
  static final byte NO = 0;
  static final byte YES = 1;

  private interface FileStep {
    void run() throws IOException;
  }

  private final ReliablePair pair;
  private final SocketChannel socket;
  private final SharedLoop loop;
  private final RingFiles files;
  private final Consumer<@Nullable RingFiles> startLink;
  private final ByteBuffer answer = ByteBuffer.allocate(1);
  private @Nullable SocketWatch watch;

  /** What to do once the peer has answered. It is null unless this end waits for that. */
  private @Nullable Runnable afterAnswer;

  private boolean agreed = true;
  private boolean stopped;

  /** The consumer takes over the socket, and the files unless the link is to use TCP. */
  RingSetup(
      ReliablePair pair,
      SocketChannel socket,
      SharedLoop loop,
      RingFiles files,
      Consumer<@Nullable RingFiles> startLink) {
    this.pair = pair;
    this.socket = socket;
    this.loop = loop;
    this.files = files;
    this.startLink = startLink;
  }

  /** Only the loop's thread may call it. */
  void start(byte[] ownToken, byte[] peersToken) {
    guarded(
        () -> {
          watch = new SocketWatch(socket, loop, _ -> guarded(this::readAnswer));
          step(
              () -> files.createOwn(ownToken),
              () -> step(() -> files.mapPeers(peersToken), this::finish));
        });
  }

  /** Gives up, unless the link has been started. Any thread may call it. */
  void cancel() {
    loop.execute(
        () -> {
          if (afterAnswer != null) {
            abandon();
          }
          stopped = true;
        });
  }

  private void step(FileStep step, Runnable next) {
    inBackground(() -> agreed = agreed && succeeds(step), () -> tellPeer(next));
  }

  private static boolean succeeds(FileStep step) {
    try {
      step.run();
      return true;
    } catch (IOException | RuntimeException | Error e) {
      Sockets.debug("The software device uses TCP and not shared memory", e);
      return false;
    }
  }

  private void inBackground(Runnable fileWork, Runnable next) {
    Runnable resume = () -> guarded(stopped ? this::abandon : next);
    LibraryThreads.slow()
        .execute(
            () -> {
              fileWork.run();
              loop.execute(resume);
            });
  }

  private void tellPeer(Runnable next) {
    try {
      socket.write(ByteBuffer.wrap(new byte[] {agreed ? YES : NO}));
      afterAnswer = next;
      readAnswer();
    } catch (IOException e) {
      losePeer(e);
    }
  }

  private void readAnswer() {
    Runnable next = afterAnswer;
    if (next == null) {
      return;
    }
    try {
      int bytes = socket.read(answer.clear());
      if (bytes < 0) {
        throw new EOFException();
      } else if (bytes == 0) {
        requireNonNull(watch).await(SelectionKey.OP_READ);
      } else {
        afterAnswer = null;
        agreed &= answer.get(0) == YES;
        next.run();
      }
    } catch (IOException e) {
      losePeer(e);
    }
  }

  private void finish() {
    Runnable start = () -> guarded(() -> startLink.accept(agreed ? files : null));
    inBackground(
        () -> cleanUp(!agreed),
        () -> {
          requireNonNull(watch).stopThen(start);
          watch = null;
        });
  }

  private void cleanUp(boolean unmap) {
    files.removeNames();
    if (unmap) {
      files.close();
    }
  }

  private void guarded(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error e) {
      pair.breakFor(e);
      abandon();
    }
  }

  private void losePeer(IOException cause) {
    Sockets.debug("The software device lost its peer while it set up shared memory", cause);
    abandon();
    pair.giveUp();
  }

  private void abandon() {
    afterAnswer = null;
    Sockets.close(socket);
    if (watch != null) {
      watch.stop();
      watch = null;
    }
    LibraryThreads.slow().execute(() -> cleanUp(true));
  }
}
