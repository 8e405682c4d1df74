package io.rdmaasync.netty;

import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import java.util.ArrayList;
import java.util.List;

/**
 * Holds the writes of a channel whose peer has gone, from its close until {@code channelInactive}.
 *
 * <p>Netty fires that event from a later task, and a write before it fails with a bare {@code
 * ClosedChannelException}. A framework that does not yet know of the loss cannot explain that: gRPC
 * reports {@code UNKNOWN}, which no client retries. So such writes fail after the event.
 */
final class LateWrites extends ChannelDuplexHandler {
  private final List<Runnable> held = new ArrayList<>();
  private boolean holding = true;

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
    Runnable write =
        () -> {
          var _ = context.write(message, promise);
        };
    if (holding) {
      held.add(write);
    } else {
      write.run();
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    holding = false;
    context.fireChannelInactive();
    release();
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    holding = false;
    release();
  }

  private void release() {
    List<Runnable> writes = List.copyOf(held);
    held.clear();
    writes.forEach(Runnable::run);
  }
}
