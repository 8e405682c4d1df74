package io.rdmaasync.netty;

import static java.lang.invoke.MethodType.methodType;

import io.netty.channel.AbstractChannel;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.rdmaasync.internal.agent.Detour;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Keeps a client's own socket out of its loop's epoll set while RDMA takes its place. Epoll reports
 * a socket that is not connected as hung up, over and over, and older versions of Netty watch one
 * from when it is registered. The loop would never sleep.
 *
 * <p>The methods run on the loop, fire no event, and do nothing for other transports.
 */
final class AgentEpoll {
  private static final MethodHandle DEREGISTER = method("doDeregister", methodType(void.class));
  private static final MethodHandle REGISTER =
      method("doRegister", methodType(void.class, ChannelPromise.class));

  private AgentEpoll() {}

  private static MethodHandle method(String name, MethodType type) {
    try {
      return MethodHandles.lookup().findVirtual(AbstractChannel.class, Detour.PREFIX + name, type);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static void stopWatching(Channel channel) {
    if (isWatchedByEpoll(channel)) {
      call(DEREGISTER, channel);
    }
  }

  static void watchAgain(Channel channel) {
    if (isWatchedByEpoll(channel)) {
      // The program may have registered the channel anew meanwhile.
      call(DEREGISTER, channel);
      call(REGISTER, channel, channel.newPromise());
    }
  }

  private static boolean isWatchedByEpoll(Channel channel) {
    Class<?> type = AgentChannels.hookedClassOf(channel);
    return channel.isRegistered() && type != null && type.getName().equals(AgentChannels.EPOLL);
  }

  private static void call(MethodHandle method, Object... arguments) {
    try {
      method.invokeWithArguments(arguments);
    } catch (Error e) {
      throw e;
    } catch (Throwable e) {
      throw new IllegalStateException("the agent cannot change what epoll watches", e);
    }
  }
}
