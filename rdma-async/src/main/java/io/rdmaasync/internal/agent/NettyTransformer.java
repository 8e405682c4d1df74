package io.rdmaasync.internal.agent;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import org.jspecify.annotations.Nullable;

/** Picks the classes that get hooks as the JVM loads them, and says why a Netty gets none. */
final class NettyTransformer implements ClassFileTransformer {
  private static final String CHANNEL = "io/netty/channel/AbstractChannel";

  @Override
  public byte @Nullable [] transform(
      @Nullable ClassLoader loader,
      @Nullable String name,
      @Nullable Class<?> redefined,
      @Nullable ProtectionDomain domain,
      byte[] bytes) {
    if (name == null || !name.contains("netty")) {
      return null;
    }
    if (name.endsWith("/channel/AbstractChannel") && !name.equals(CHANNEL)) {
      String prefix = name.substring(0, name.lastIndexOf("/channel/")).replace('/', '.');
      Agent.say("the copy of Netty in " + prefix + " stays on TCP, because it has been renamed");
    }
    if (!ChannelHooks.covers(name)) {
      return null;
    }
    if (loader == null || !seesAgent(loader)) {
      Agent.staysOnTcp("its Netty is in a class loader that does not see the class path");
    } else if (loader.getResource("io/netty/channel/IoHandler.class") == null) {
      Agent.staysOnTcp("it has Netty 4.1 or older, and RDMA needs Netty 4.2");
    } else if (loader.getResource("io/netty/handler/ssl/SslHandler.class") == null) {
      Agent.staysOnTcp("its Netty lacks netty-handler, which RDMA's handshake needs");
    } else if (loader.getResource("io/netty/handler/codec/ByteToMessageDecoder.class") == null) {
      Agent.staysOnTcp("its Netty lacks netty-codec-base, which RDMA's handshake needs");
    } else {
      return ChannelHooks.addTo(bytes, loader);
    }
    return null;
  }

  private static boolean seesAgent(ClassLoader loader) {
    try {
      return Class.forName(Agent.class.getName(), false, loader) == Agent.class;
    } catch (ClassNotFoundException _) {
      return false;
    }
  }
}
