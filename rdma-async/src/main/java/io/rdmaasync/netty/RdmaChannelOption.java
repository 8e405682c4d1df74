package io.rdmaasync.netty;

import io.netty.channel.ChannelOption;
import io.rdmaasync.ConnectionOptions;

/**
 * The options of both RDMA channels. Set them with a bootstrap's {@code option}, and not with
 * {@code childOption}: they take effect when a channel connects or binds.
 */
public final class RdmaChannelOption {
  /**
   * How connections are made: buffer sizes, admission, liveness and so on. The channel adds a byte
   * stream whose buffers size themselves if these options name none.
   */
  public static final ChannelOption<ConnectionOptions> CONNECTION_OPTIONS =
      ChannelOption.valueOf(RdmaChannelOption.class, "CONNECTION_OPTIONS");

  /**
   * Whether plain TCP may stand in for RDMA. A server then also takes TCP clients on its port, and
   * a client that cannot connect over RDMA connects over TCP. The default is false. Where the
   * system property {@code io.rdmaasync.peers} applies to a channel, the fallback is always on.
   *
   * @see RdmaSocketChannel#isRdma()
   */
  public static final ChannelOption<Boolean> TCP_FALLBACK =
      ChannelOption.valueOf(RdmaChannelOption.class, "TCP_FALLBACK");

  /**
   * How long an end with {@link #TCP_FALLBACK} waits for its peer's first bytes before it takes the
   * peer for a TCP one. Where the server speaks first, each TCP client waits this long for the
   * greeting. A client remembers a TCP server for a minute. The default is 500.
   */
  public static final ChannelOption<Integer> TCP_FALLBACK_WAIT_MILLIS =
      ChannelOption.valueOf(RdmaChannelOption.class, "TCP_FALLBACK_WAIT_MILLIS");

  private RdmaChannelOption() {}
}
