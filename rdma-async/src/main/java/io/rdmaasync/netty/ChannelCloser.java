package io.rdmaasync.netty;

import io.netty.channel.ChannelPromise;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.frames.Deliveries;
import java.io.IOException;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Ends a connected channel so that no byte is lost in silence: flushed writes go to the link, and
 * input that has arrived goes to the pipeline.
 */
final class ChannelCloser {
  private final StreamChannel channel;
  private final LoopMember member;
  private final ChannelReader reader;
  private final ChannelWriter writer;
  private volatile boolean outputShutDown;

  /** Whether a write has failed, and only unread input keeps the channel open. */
  private boolean closesAfterInput;

  /** The delivery of an output that ended while the JVM exits. */
  private @Nullable CompletableFuture<?> exitDelivery;

  /** The calls of {@code shutdownOutput} that wait for it. */
  private final List<ChannelPromise> shutdowns = new ArrayList<>();

  ChannelCloser(
      StreamChannel channel, LoopMember member, ChannelReader reader, ChannelWriter writer) {
    this.channel = channel;
    this.member = member;
    this.reader = reader;
    this.writer = writer;
  }

  boolean isOutputShutDown() {
    return outputShutDown;
  }

  /**
   * Ends the link's output, and returns whether the promise must wait for the delivery. It must
   * while the JVM exits, since that halts as soon as the program's shutdown hook has returned.
   */
  boolean postponesShutdown(Link link, ChannelPromise promise) {
    if (outputShutDown || !link.isOpen() || !promise.setUncancellable()) {
      return false;
    }
    if (exitDelivery == null) {
      writer.handOver(link);
      try {
        link.shutdownOutput();
      } catch (IOException _) {
        return false; // Netty's own shutdown meets the error again, and reports it
      }
      // This check comes last: an exit that begins after it finds the bytes in the link.
      if (!Deliveries.isExiting()) {
        return false;
      }
      writer.holdUntilSettled();
      exitDelivery = Pending.watch(link.deliverBeforeExit(), member);
    }
    shutdowns.add(promise);
    return true;
  }

  /** Returns a postponed shutdown that may finish now, if there is one. */
  @Nullable ChannelPromise takeDueShutdown() {
    return exitDelivery != null && exitDelivery.isDone() && !shutdowns.isEmpty()
        ? shutdowns.removeFirst()
        : null;
  }

  void shutDownOutput(Link link) throws IOException {
    writer.handOver(link);
    try {
      link.shutdownOutput();
    } finally {
      outputShutDown = true;
      settle();
    }
    IOException loss = lossAtExit();
    if (loss != null) {
      throw loss;
    }
  }

  /** Closes the link, and returns where the rest of the channel's close runs if it must wait. */
  @Nullable Executor close(Link link) {
    int linger = channel.config().getSoLinger();
    if (linger != 0) {
      writer.handOver(link);
    }
    CompletableFuture<?> delivery = link.close(linger);
    if (Deliveries.isExiting()) {
      return closeAtExit(delivery);
    }
    writer.settle();
    return linger > 0
        ? member.closeAfter(Pending.atMost(delivery, Duration.ofSeconds(linger)))
        : null;
  }

  /** A shutdown hook may wait for a write and not for the close, so the writes wait too. */
  private @Nullable Executor closeAtExit(CompletableFuture<?> delivery) {
    exitDelivery = delivery;
    Executor afterDelivery = member.closeAfter(delivery);
    if (afterDelivery == null) {
      settleWithShutdowns();
      return null;
    }
    writer.holdUntilSettled();
    return rest ->
        afterDelivery.execute(
            () -> {
              settleWithShutdowns();
              rest.run();
            });
  }

  private void settleWithShutdowns() {
    settle();
    IOException loss = lossAtExit();
    while (!shutdowns.isEmpty()) {
      ChannelPromise promise = shutdowns.removeFirst();
      var _ = loss == null ? promise.trySuccess() : promise.tryFailure(loss);
    }
  }

  private void settle() {
    IOException loss = lossAtExit();
    if (loss != null) {
      writer.breakOff(loss);
    }
    writer.settle();
  }

  private @Nullable IOException lossAtExit() {
    return exitDelivery != null && exitDelivery.isCompletedExceptionally()
        ? new SocketException("written bytes may not have arrived", exitDelivery.exceptionNow())
        : null;
  }

  /**
   * Netty closes a channel whose write throws. This first gives the pipeline the input and how it
   * ended, and throws only if there is none to give.
   */
  void writeFailed(Link link, IOException failure) throws IOException {
    if (link.refusesWrites() && reader.isShutDown()) {
      IOException pipe = asBrokenPipe(failure);
      writer.breakOff(pipe);
      throw pipe;
    }
    if (!link.refusesWrites() || !channel.config().isAutoClose()) {
      throw failure;
    }
    if (!link.hasUnreadBytes()) {
      reader.begin();
    }
    if (reader.expectsRead()) {
      writer.postpone();
    } else {
      closesAfterInput = true;
      var _ = channel.shutdownOutput();
    }
  }

  /** A socket reports a reset once, and the pipeline has had the end of the input already. */
  private static IOException asBrokenPipe(IOException failure) {
    String message = String.valueOf(failure.getMessage());
    return failure.getCause() instanceof RdmaException cause
            && message.startsWith("Connection reset")
        ? new SocketException("Broken pipe: " + cause.getMessage(), cause)
        : failure;
  }

  void closeIfInputEnded() {
    if (closesAfterInput && reader.isShutDown()) {
      channel.closeQuietly();
    }
  }

  /** Ends the channel after an error in its work, which may have lost bytes in either direction. */
  void breakOff(Throwable error) {
    writer.breakOff(error);
    try {
      channel.pipeline().fireExceptionCaught(error);
    } finally {
      channel.closeQuietly();
    }
  }
}
