package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.SocketChannel;
import io.rdmaasync.conformance.Await;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes down what a framework sees of one channel, in words that no transport has to itself. */
final class Trace extends ChannelInboundHandlerAdapter {
  /** What frameworks look for in an exception's message. */
  private static final List<String> PHRASES =
      List.of(
          "Connection reset",
          "Connection refused",
          "connection timed out after",
          "Address already in use",
          "Cannot assign requested address",
          "unsupported message type");

  final List<String> lines = new CopyOnWriteArrayList<>();

  private final CompletableFuture<Channel> channel = new CompletableFuture<>();
  private volatile Consumer<String> reaction = _ -> {};

  Channel channel() {
    return await(channel);
  }

  SocketChannel socket() {
    return (SocketChannel) channel();
  }

  /** Has the handler take a step when it gets the event with this name. */
  void on(String event, Runnable step) {
    reaction =
        reaction.andThen(
            line -> {
              if (line.startsWith(event)) {
                step.run();
              }
            });
  }

  /** Waits for an event, and for the tasks that it has left on the loop. */
  void until(String event) {
    Await.until(
        "'" + event + "' is in the trace",
        () -> lines.stream().anyMatch(line -> line.startsWith(event)));
    settle();
  }

  void settle() {
    for (int turn = 0; turn < 3 && !channel().eventLoop().isShuttingDown(); turn++) {
      await(channel().eventLoop().submit(() -> {}));
    }
  }

  /** Begins an operation on the loop, and notes its outcome among the events. */
  ChannelFuture begin(String name, BiConsumer<SocketChannel, ChannelPromise> operation) {
    ChannelPromise promise = promise(name);
    Runnable step = () -> operation.accept(socket(), promise);
    if (channel().eventLoop().inEventLoop()) {
      step.run();
    } else {
      await(channel().eventLoop().submit(step));
    }
    return promise;
  }

  /** Does {@link #begin}, and waits for the outcome. */
  void run(String name, BiConsumer<SocketChannel, ChannelPromise> operation) {
    finish(begin(name, operation));
  }

  ChannelPromise promise(String name) {
    return channel()
        .newPromise()
        .addListener(
            done -> note(name + (done.isSuccess() ? " done" : " " + describe(done.cause()))));
  }

  void finish(ChannelFuture future) {
    Await.until("the operation has ended", future::isDone);
    settle();
  }

  /** Notes a value, or what asking for it throws. */
  void value(String name, Callable<?> question) {
    try {
      lines.add(name + " = " + question.call());
    } catch (Exception e) {
      lines.add(name + " throws " + describe(e));
    }
  }

  void note(String event) {
    Channel own = channel();
    var state = new StringBuilder();
    state.append(own.isOpen() ? " open" : "").append(own.isActive() ? " active" : "");
    state.append(own.isRegistered() ? " registered" : "");
    state.append(own.isWritable() ? " writable" : "");
    if (own instanceof SocketChannel socket && socket.isActive()) {
      state.append(socket.isInputShutdown() ? " no-input" : "");
      state.append(socket.isOutputShutdown() ? " no-output" : "");
    }
    lines.add(event + " |" + state);
    reaction.accept(event);
  }

  static String describe(Throwable error) {
    Class<?> type = error.getClass();
    while (!Modifier.isPublic(type.getModifiers()) || type.getEnclosingClass() != null) {
      type = type.getSuperclass();
    }
    if (String.valueOf(error.getMessage()).contains("Broken pipe")
        && error instanceof IOException) {
      return "IOException: Broken pipe"; // ours is a subclass, as a blocking socket's is
    }
    return Stream.concat(
            Stream.of(type.getSimpleName()),
            PHRASES.stream().filter(String.valueOf(error.getMessage())::contains))
        .collect(Collectors.joining(": "));
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    channel.complete(context.channel());
    context.channel().closeFuture().addListener(_ -> note("closed"));
  }

  @Override
  public void channelRegistered(ChannelHandlerContext context) {
    note("registered");
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    note("active");
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (message instanceof ByteBuf bytes) {
      String text = bytes.toString(US_ASCII);
      bytes.release();
      note("read " + text);
    } else {
      note("accepted");
      context.fireChannelRead(message);
    }
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    note("complete");
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    note("writability");
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    note(event.getClass().getSimpleName());
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
    note("caught " + describe(error));
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    note("inactive");
  }

  @Override
  public void channelUnregistered(ChannelHandlerContext context) {
    note("unregistered");
  }
}
