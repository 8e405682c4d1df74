package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.SO_SNDBUF;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;

class FallbackDeliveryTest extends DeliveryCases {
  @Override
  int moreThanFits() {
    return 2_000_000;
  }

  @Override
  Bootstrap clients() {
    return loops.clientWithoutDevice().option(TCP_FALLBACK, true).option(SO_SNDBUF, 200_000);
  }

  @Override
  ServerBootstrap servers() {
    return loops
        .serverWithoutDevice()
        .option(TCP_FALLBACK, true)
        .option(TCP_FALLBACK_WAIT_MILLIS, 1);
  }
}
