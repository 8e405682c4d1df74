import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;

/** Records what one channel's pipeline sees. */
final class Probe extends SimpleChannelInboundHandler<ByteBuf> {
  final List<String> events = new CopyOnWriteArrayList<>();
  final StringBuffer text = new StringBuffer();
  private final CompletableFuture<SocketChannel> channel = new CompletableFuture<>();

  volatile boolean closesOnRead;

  static ByteBuf bytes(String text) {
    return Unpooled.copiedBuffer(text, ISO_8859_1);
  }

  static void await(String what, BooleanSupplier condition) throws InterruptedException {
    for (int i = 0; !condition.getAsBoolean(); i++) {
      if (i == 6000) {
        throw new IllegalStateException("never saw " + what);
      }
      Thread.sleep(5);
    }
  }

  SocketChannel channel() throws Exception {
    return channel.get(30, SECONDS);
  }

  void awaitText(String expected) throws InterruptedException {
    await("the text", () -> text.length() >= expected.length());
    Payload.check(expected.getBytes(ISO_8859_1), text.toString().getBytes(ISO_8859_1));
  }

  void awaitEvent(String event) throws InterruptedException {
    await(event, () -> events.contains(event));
  }

  /** Returns all events, once the channel has closed. */
  List<String> story() throws InterruptedException {
    awaitEvent("removed");
    return events;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    context.channel().closeFuture().addListener(_ -> note(context, "closed"));
  }

  private void note(ChannelHandlerContext context, String event) {
    events.add(event + (context.channel().isActive() ? "+" : ""));
  }

  @Override
  public void channelRegistered(ChannelHandlerContext context) {
    note(context, "registered");
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    note(context, "active");
    channel.complete((SocketChannel) context.channel());
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
    text.append(bytes.toString(ISO_8859_1));
    if (closesOnRead) {
      context.close();
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    events.add(context.channel().isWritable() ? "writable" : "full");
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    // The transports differ on whether, and when, a second event follows the end of the input.
    if (event.getClass().getSimpleName().equals("ChannelInputShutdownEvent")) {
      events.add("input ended");
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
    events.add(error.toString());
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    note(context, "inactive");
  }

  @Override
  public void channelUnregistered(ChannelHandlerContext context) {
    note(context, "unregistered");
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    events.add("removed");
  }
}
