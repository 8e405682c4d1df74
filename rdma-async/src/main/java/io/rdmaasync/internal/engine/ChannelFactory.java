package io.rdmaasync.internal.engine;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Builds the {@link MessageChannel} of a queue pair that is not yet connected. */
@FunctionalInterface
public interface ChannelFactory {
  /** The engine gives a queue pair with a channel at least this receive depth. */
  int MIN_RECEIVE_DEPTH = 4;

  /**
   * What a channel is built on.
   *
   * @param raw the queue pair, with the plain shutdown
   * @param messages its sends and receives
   * @param visible the user's handle, which refuses them and shuts down through the channel
   * @param established yields whether this side initiated, once it may send; fails if it never may
   * @param abort breaks the queue pair with a cause, without waiting
   */
  record Host(
      QueuePair raw,
      RawMessages messages,
      QueuePair visible,
      QueuePairOptions options,
      CompletableFuture<Boolean> established,
      Consumer<RdmaException> abort) {}

  /** Posts the channel's receives, and returns it. */
  MessageChannel open(Host host, ChannelOptions options);
}
