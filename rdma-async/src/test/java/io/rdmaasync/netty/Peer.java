package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.rdmaasync.conformance.Await;
import java.io.ByteArrayOutputStream;
import java.util.concurrent.CompletableFuture;

/** The one handler of a channel, which keeps all that it is given. */
final class Peer extends SimpleChannelInboundHandler<ByteBuf> {
  final CompletableFuture<Throwable> failure = new CompletableFuture<>();
  final CompletableFuture<Boolean> inactive = new CompletableFuture<>();

  private final CompletableFuture<RdmaSocketChannel> active = new CompletableFuture<>();
  private final ByteArrayOutputStream received = new ByteArrayOutputStream();

  /** Waits until the channel is active. */
  RdmaSocketChannel channel() {
    return await(active);
  }

  boolean wasActive() {
    return active.isDone();
  }

  ChannelFuture say(String text) {
    return channel().writeAndFlush(Unpooled.copiedBuffer(text, US_ASCII));
  }

  byte[] received() {
    return received.toByteArray();
  }

  /** Waits until this text, and nothing else, has come. */
  void expect(String text) {
    Await.until("'" + text + "' has come", () -> received.toString(US_ASCII).equals(text));
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    active.complete((RdmaSocketChannel) context.channel());
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
    received.writeBytes(ByteBufUtil.getBytes(bytes));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    failure.complete(cause);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    inactive.complete(true);
  }
}
