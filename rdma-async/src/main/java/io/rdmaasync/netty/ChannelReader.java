package io.rdmaasync.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import java.io.IOException;

/**
 * Hands a channel's input to its pipeline, with the events of Netty's NIO transport. It reads only
 * what the pipeline asks for, so a channel that does not read holds its peer back.
 */
final class ChannelReader {
  private final StreamChannel channel;
  private final LoopMember member;
  private volatile boolean shutDown;

  // The loop's own.
  private boolean wanted;
  private boolean everExpected;

  /** Whether a handler has asked for more since it was last given something. */
  private boolean askedAgain;

  private boolean endReported;

  ChannelReader(StreamChannel channel, LoopMember member) {
    this.channel = channel;
    this.member = member;
  }

  void begin() {
    wanted = true;
    askedAgain = true;
  }

  void stop() {
    wanted = false;
    askedAgain = false;
  }

  /**
   * Returns whether the pipeline is about to read. With autoRead, Netty asks for the first read
   * only after {@code channelActive}. That counts once, since a handler may swallow the request.
   */
  boolean expectsRead() {
    boolean first = !everExpected && channel.config().isAutoRead();
    everExpected = true;
    return (wanted || first) && !shutDown;
  }

  boolean isShutDown() {
    return shutDown;
  }

  void shutDown(Link link) throws IOException {
    link.shutdownInput();
    shutDown = true;
    signalIfDue(link);
  }

  /** Reading is never done inside the call that asks for it, which may come from a handler. */
  void signalIfDue(Link link) {
    if (isDue(link)) {
      member.signal();
    }
  }

  private boolean isDue(Link link) {
    if (!wanted || !link.isOpen()) {
      return false;
    }
    return shutDown ? !endReported && channel.config().isAllowHalfClosure() : link.hasInput();
  }

  @SuppressWarnings("deprecation") // the only kind of handle that a channel is given
  void readIfDue(Link link) {
    if (!isDue(link)) {
      return;
    }
    ChannelPipeline pipeline = channel.pipeline();
    RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
    handle.reset(channel.config());
    boolean ended;
    IOException failure = null;
    try {
      ended = shutDown || readSome(link, handle);
    } catch (IOException e) {
      failure = e;
      ended = true;
    }
    if (ended && failure == null) {
      askedAgain = false;
    }
    handle.readComplete();
    pipeline.fireChannelReadComplete();
    if (failure != null) {
      pipeline.fireExceptionCaught(failure);
    }
    if (ended && link.isOpen()) {
      reportEnd();
    }
    wanted &= askedAgain || channel.config().isAutoRead();
    signalIfDue(link);
  }

  /** Returns whether it met the end of the stream. */
  @SuppressWarnings("deprecation") // as above
  private boolean readSome(Link link, RecvByteBufAllocator.Handle handle) throws IOException {
    do {
      ByteBuf buffer = handle.allocate(channel.alloc());
      int count = 0;
      try {
        handle.attemptedBytesRead(buffer.writableBytes());
        count = buffer.writeBytes(link, buffer.writableBytes());
      } finally {
        if (count <= 0) {
          buffer.release();
        }
      }
      handle.lastBytesRead(count);
      if (count <= 0) {
        return count < 0;
      }
      handle.incMessagesRead(1);
      askedAgain = false;
      channel.pipeline().fireChannelRead(buffer);
    } while (handle.continueReading() && link.isOpen() && !shutDown && link.hasInput());
    return false;
  }

  private void reportEnd() {
    if (shutDown) {
      endReported = true;
      channel.pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
    } else if (channel.config().isAllowHalfClosure()) {
      shutDown = true;
      channel.pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
    } else {
      channel.closeAfterPeer();
    }
  }
}
