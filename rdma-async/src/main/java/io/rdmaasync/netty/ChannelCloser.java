package io.rdmaasync.netty;

import io.rdmaasync.internal.frames.Deliveries;
import java.io.IOException;
import java.time.Duration;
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

  void shutDownOutput(Link link) throws IOException {
    writer.handOver(link);
    try {
      link.shutdownOutput();
    } finally {
      outputShutDown = true;
      writer.settle();
    }
  }

  /** Closes the link, and returns where the rest of the channel's close runs if it must wait. */
  @Nullable Executor close(Link link) {
    int linger = channel.config().getSoLinger();
    if (linger != 0) {
      writer.handOver(link);
    }
    CompletableFuture<?> delivery = link.close(linger);
    writer.settle();
    if (Deliveries.isExiting()) {
      return member.closeAfter(delivery);
    }
    return linger > 0
        ? member.closeAfter(Pending.atMost(delivery, Duration.ofSeconds(linger)))
        : null;
  }

  /**
   * Netty closes a channel whose write throws. This first gives the pipeline the input and how it
   * ended, and throws only if there is none to give.
   */
  void writeFailed(Link link, IOException failure) throws IOException {
    if (!link.refusesWrites() || !channel.config().isAutoClose() || reader.isShutDown()) {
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
