package io.rdmaasync.netty;

import io.netty.channel.Channel;
import io.rdmaasync.internal.agent.Detour;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Gives a plain client's pipeline the bytes that {@link AgentServer} read to tell it from an RDMA
 * client. They are its first read, and after that the channel is Netty's own.
 */
final class AgentReplay implements Detour {
  private final Channel channel;
  private final ByteBuffer bytes;
  private final @Nullable IOException failure;
  private volatile boolean wanted;
  private boolean done;

  private AgentReplay(Channel channel, ByteBuffer bytes, @Nullable IOException failure) {
    this.channel = channel;
    this.bytes = bytes;
    this.failure = failure;
  }

  static void attach(Channel channel, ByteBuffer bytes, @Nullable IOException failure) {
    if (bytes.hasRemaining() || failure != null) {
      AgentChannels.setDetour(channel, new AgentReplay(channel, bytes, failure));
    }
  }

  /** Reading is never done inside the call that asks for it, which may come from a handler. */
  @Override
  public boolean beginRead() {
    wanted = true;
    channel
        .eventLoop()
        .execute(
            () -> {
              if (wanted) {
                replay();
              }
            });
    return true;
  }

  @Override
  public boolean autoReadCleared() {
    wanted = false;
    return false;
  }

  /** Epoll and io_uring read unasked when the peer closes, and these bytes must come first. */
  @Override
  public void recvBufAllocHandle() {
    if (channel.isRegistered() && channel.eventLoop().inEventLoop()) {
      replay();
    }
  }

  /**
   * A handler may close the channel, and epoll would then read a descriptor that is no longer its
   * own.
   */
  @Override
  public boolean epollInReady() {
    replay();
    return !channel.isOpen();
  }

  private void replay() {
    if (done || !channel.isActive()) {
      return;
    }
    done = true;
    AgentChannels.setDetour(channel, null);
    if (bytes.hasRemaining()) {
      var buffer = channel.alloc().ioBuffer(bytes.remaining()).writeBytes(bytes);
      channel.pipeline().fireChannelRead(buffer).fireChannelReadComplete();
    }
    // The kernel reports a reset only once, so Netty would take the socket for cleanly ended.
    if (failure != null && channel.isOpen()) {
      channel.pipeline().fireExceptionCaught(failure);
      channel.unsafe().close(channel.newPromise());
    }
  }
}
