package io.rdmaasync.internal.engine;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.memory.SlabPool;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Builds the message channel or the byte stream of a queue pair that is not yet connected. */
public interface ChannelFactory {
  /** The least receive depth of a queue pair with a message channel or byte stream. */
  int MIN_RECEIVE_DEPTH = 4;

  /** The greatest receive depth of such a queue pair. Its receives grow in size, not in number. */
  int MAX_RECEIVE_DEPTH = 16;

  /**
   * What a channel or stream is built on.
   *
   * @param raw the queue pair, with the plain shutdown
   * @param messages its sends and receives
   * @param visible the user's handle, which refuses them and shuts down through the layer
   * @param pool lends it registered memory
   * @param established yields whether this side initiated, once it may send; fails if it never may
   * @param abort breaks the queue pair with a cause, without waiting
   */
  record Host(
      QueuePair raw,
      RawMessages messages,
      QueuePair visible,
      QueuePairOptions options,
      SlabPool pool,
      CompletableFuture<Boolean> established,
      Consumer<RdmaException> abort) {}

  /** A byte stream as its queue pair sees it. */
  interface Stream extends ByteStream {
    /** Closes the stream without waiting. */
    CompletableFuture<Void> shutdown(Duration timeout);
  }

  /** Returns a future that finishes once the domain's layers have delivered what they accepted. */
  CompletableFuture<?> deliverBeforeClosing(ProtectionDomain domain);

  /** Posts the stream's receives, and returns it. */
  Stream open(Host host, StreamOptions options);

  /** Posts the channel's receives, and returns it. */
  MessageChannel open(Host host, ChannelOptions options);
}
