import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.net.Socket;

/** An echo on Netty 4.1. */
public final class OldEcho {
  private OldEcho() {}

  public static void main(String[] args) {
    Program.run(() -> Counters.report("echo", OldEcho::echo));
  }

  private static int echo() throws Exception {
    var echo =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelRead(ChannelHandlerContext context, Object bytes) {
            context.writeAndFlush(bytes);
          }
        };
    var server =
        new ServerBootstrap().group(new NioEventLoopGroup(1)).channel(NioServerSocketChannel.class);
    try (var socket = new Socket()) {
      socket.connect(
          server.childHandler(echo).bind(Program.HOST, 0).sync().channel().localAddress());
      byte[] sent = Payload.of(1, 10_000);
      socket.getOutputStream().write(sent);
      return Payload.check(sent, socket.getInputStream().readNBytes(sent.length));
    }
  }
}
