import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * An echo server and its clients. Arguments: a transport, and then {@code server}, {@code client
 * PORT...} or {@code turns BYTES}, which has both ends.
 */
public final class Echo {
  private Echo() {}

  public static void main(String[] args) {
    Program.run(
        () -> {
          var transport = Transport.named(args[0]);
          switch (args[1]) {
            case "server" -> Program.serve(listen(transport));
            case "client" -> {
              for (String port : List.of(args).subList(2, args.length)) {
                var client = new Client(transport, Integer.parseInt(port), 1 << 20);
                Counters.report("port " + port, () -> client.bounce(8) << 20);
              }
            }
            default -> {
              var client = new Client(transport, listen(transport), Integer.parseInt(args[2]));
              Program.takeTurns(() -> client.bounce(200));
            }
          }
        });
  }

  private static int listen(Transport transport) throws InterruptedException {
    var echo =
        new ChannelInitializer<>() {
          @Override
          protected void initChannel(Channel channel) {
            channel
                .pipeline()
                .addLast(
                    new ChannelInboundHandlerAdapter() {
                      @Override
                      public void channelRead(ChannelHandlerContext context, Object bytes) {
                        context.writeAndFlush(bytes);
                      }
                    });
          }
        };
    var bound = transport.server(transport.newLoop()).childHandler(echo).bind(Program.HOST, 0);
    return ((InetSocketAddress) bound.sync().channel().localAddress()).getPort();
  }

  private static final class Client extends SimpleChannelInboundHandler<ByteBuf> {
    private final ByteBuf message;
    private final Channel channel;
    private CompletableFuture<Void> done;
    private int received;
    private int left;

    Client(Transport transport, int port, int length) throws InterruptedException {
      message = Unpooled.directBuffer(length).writeBytes(Payload.of(port, length));
      var bootstrap = transport.client(transport.newLoop()).handler(this);
      channel = bootstrap.connect(Program.HOST, port).sync().channel();
    }

    /** Sends the message to and fro so many times, and returns that number. */
    int bounce(int times) {
      var finished = new CompletableFuture<Void>();
      channel
          .eventLoop()
          .execute(
              () -> {
                done = finished;
                left = times;
                channel.writeAndFlush(message.retainedDuplicate());
              });
      finished.join();
      return times;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
      if (!bytes.equals(message.slice(received, bytes.readableBytes()))) {
        throw new IllegalStateException("the echo differs after " + received + " bytes");
      }
      received = (received + bytes.readableBytes()) % message.readableBytes();
      if (received == 0 && --left == 0) {
        done.complete(null);
      } else if (received == 0) {
        context.writeAndFlush(message.retainedDuplicate());
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
      done.completeExceptionally(error);
    }
  }
}
