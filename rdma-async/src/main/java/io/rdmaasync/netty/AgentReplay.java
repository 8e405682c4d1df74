package io.rdmaasync.netty;

import io.netty.channel.Channel;
import io.rdmaasync.internal.agent.Detour;
import java.nio.ByteBuffer;

/**
 * Gives a plain client's pipeline the bytes that {@link AgentServer} read to tell it from an RDMA
 * client. They are its first read, and after that the channel is Netty's own.
 */
final class AgentReplay implements Detour {
  private final Channel channel;
  private final ByteBuffer bytes;
  private volatile boolean wanted;

  private AgentReplay(Channel channel, ByteBuffer bytes) {
    this.channel = channel;
    this.bytes = bytes;
  }

  static void attach(Channel channel, ByteBuffer bytes) {
    if (bytes.hasRemaining()) {
      AgentChannels.setDetour(channel, new AgentReplay(channel, bytes));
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

  private void replay() {
    if (bytes.hasRemaining() && channel.isActive()) {
      AgentChannels.setDetour(channel, null);
      var buffer = channel.alloc().ioBuffer(bytes.remaining()).writeBytes(bytes);
      channel.pipeline().fireChannelRead(buffer).fireChannelReadComplete();
    }
  }
}
