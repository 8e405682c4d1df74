package io.rdmaasync.netty;

import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.util.ReferenceCountUtil;
import io.rdmaasync.internal.agent.Detour;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The RDMA channel behind one that the program made, its <em>front</em>.
 *
 * <p>The front keeps its class, pipeline, options and attributes, but its socket is never
 * connected. The agent's hooks pass its reads, writes and shutdowns to this channel, which is on
 * the same loop and passes its events back. This one closes first. The front then closes as Netty
 * always closes it, and so fires its own last events.
 */
final class AgentCarrier extends StreamChannel {
  private final SocketChannel front;
  private boolean closesFront;

  AgentCarrier(AgentChannels agent, SocketChannel front, @Nullable ServerSocketChannel parent) {
    super(parent, agent::device);
    this.front = front;
    pipeline().addLast(new ToFront());
  }

  @Override
  public SocketChannelConfig config() {
    return front.config();
  }

  @Override
  SocketChannel front() {
    return front;
  }

  /** Begins to carry the front's bytes. It must be connected. */
  void takeOver() {
    ChannelOutboundBuffer early = front.unsafe().outboundBuffer();
    AgentChannels.setDetour(front, new FromFront());
    AgentChannels.setCarrier(front, this);
    if (isRegistered()) {
      closeFrontAfterwards();
      takeWrites(early);
    }
  }

  /** A future takes listeners only when its channel has a loop to run them on. */
  private void closeFrontAfterwards() {
    if (!closesFront) {
      closesFront = true;
      closeFuture().addListener(_ -> front.unsafe().close(front.unsafe().voidPromise()));
    }
  }

  /** Takes what was written before the connection was made. Its promises stay in that buffer. */
  private void takeWrites(ChannelOutboundBuffer early) {
    var messages = new ArrayList<Object>();
    early.addFlush();
    try {
      early.forEachFlushedMessage(messages::add);
    } catch (Exception e) {
      throw new AssertionError("adding to a list throws nothing", e);
    }
    for (Object message : messages) {
      ChannelPromise written = newPromise();
      written.addListener(_ -> finish(early, message, written));
      unsafe().write(ReferenceCountUtil.retain(message), written);
    }
  }

  /** Writes end in order, so any entry before this message is one that was cancelled. */
  @SuppressWarnings("ReferenceEquality") // the very same message
  private static void finish(ChannelOutboundBuffer early, Object message, ChannelFuture written) {
    for (Object first = null; first != message && !early.isEmpty(); ) {
      first = early.current();
      var _ = written.isSuccess() ? early.remove() : early.remove(written.cause());
    }
  }

  @Override
  public String toString() {
    String text = super.toString().replace(id().asShortText(), front.id().asShortText());
    return text + " over " + link();
  }

  /** What the front does that this channel must do too, or first. */
  private final class FromFront implements Detour {
    @Override
    public boolean register(Object loop, Object promise) {
      if (!isRegistered()) {
        registerAheadOfFront((EventLoop) loop, (ChannelPromise) promise);
        closeFrontAfterwards();
      }
      return false;
    }

    @Override
    public boolean deregister(Object promise) {
      unsafe().deregister(unsafe().voidPromise());
      return false;
    }

    @Override
    public boolean autoReadCleared() {
      stopReading();
      return true;
    }

    @Override
    public boolean close(Object promise) {
      if (closeFuture().isDone()) {
        return false;
      }
      closeFuture().addListener(_ -> front.unsafe().close((ChannelPromise) promise));
      closeQuietly();
      return true;
    }

    @Override
    public boolean closeForcibly() {
      if (isRegistered() && isOpen()) {
        var _ = AgentCarrier.this.close();
        return true;
      }
      unsafe().closeForcibly();
      return false;
    }
  }

  private final class ToFront extends ChannelDuplexHandler {
    /** The front's pipeline decides when to read, also with autoRead. */
    @Override
    public void read(ChannelHandlerContext context) {}

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
      front.pipeline().fireChannelRead(bytes);
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
      front.pipeline().fireChannelReadComplete();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
      front.pipeline().fireChannelWritabilityChanged();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
      front.pipeline().fireUserEventTriggered(event);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
      front.pipeline().fireExceptionCaught(error);
    }
  }
}
