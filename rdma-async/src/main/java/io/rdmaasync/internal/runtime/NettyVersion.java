package io.rdmaasync.internal.runtime;

import io.netty.channel.Channel;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.security.CodeSource;

/** Names an old Netty as the cause, which would otherwise show as some missing class, later. */
public final class NettyVersion {
  private static volatile boolean fits;

  private NettyVersion() {}

  /** Throws {@code UNSUPPORTED} unless Netty is 4.2 or later. */
  public static void require() {
    if (fits) {
      return;
    }
    ClassLoader loader = NettyVersion.class.getClassLoader();
    try {
      // The package is taken from a class that 4.1 has too, so this holds for a relocated copy.
      Class.forName(Channel.class.getPackageName() + ".IoEventLoop", false, loader);
      fits = true;
    } catch (ClassNotFoundException _) {
      CodeSource source = Channel.class.getProtectionDomain().getCodeSource();
      throw new RdmaException(
          Kind.UNSUPPORTED,
          "rdma-async needs Netty 4.2.0 or later, but this program has Netty 4.1 or older%s; upgrade all of its Netty jars, for example with netty-bom"
              .formatted(source == null ? "" : " (" + source.getLocation() + ")"));
    }
  }
}
