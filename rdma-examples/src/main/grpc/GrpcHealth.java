// gRPC's standard health check over RDMA. Any other service runs in the same way: only the lines
// that choose Netty's channels and event loops differ from TCP. From the project's folder:
//
//   bin/grpc-example                     both ends in this process
//   bin/grpc-example serve node1 9000    the server, on that address of its own, until Ctrl-C
//   bin/grpc-example call node1 9000     a client
//
// JAVA_OPTS=-Ddevice=soft on both ends needs no RDMA.

import module java.base;

import io.grpc.*;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.rdmaasync.Device;
import io.rdmaasync.netty.RdmaServerSocketChannel;
import io.rdmaasync.netty.RdmaSocketChannel;

Server serve(Device device, EventLoopGroup loops, InetSocketAddress address) throws IOException {
  return NettyServerBuilder.forAddress(address, InsecureServerCredentials.create())
      .channelFactory(() -> new RdmaServerSocketChannel(device))
      .bossEventLoopGroup(loops)
      .workerEventLoopGroup(loops)
      .addService(new HealthStatusManager().getHealthService())
      .build()
      .start();
}

void call(Device device, EventLoopGroup loops, SocketAddress address) throws InterruptedException {
  ManagedChannel channel =
      NettyChannelBuilder.forAddress(address, InsecureChannelCredentials.create())
          .channelFactory(() -> new RdmaSocketChannel(device), InetSocketAddress.class)
          .eventLoopGroup(loops)
          .build();
  try {
    var health = HealthGrpc.newBlockingStub(channel).withDeadlineAfter(30, TimeUnit.SECONDS);
    IO.println(health.check(HealthCheckRequest.getDefaultInstance()).getStatus());
  } finally {
    channel.shutdownNow().awaitTermination(30, TimeUnit.SECONDS);
  }
}

void run(Device device, EventLoopGroup loops, String[] args) throws Exception {
  if (args.length == 0) {
    var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    Server server = serve(device, loops, anyPort);
    call(device, loops, server.getListenSockets().getFirst());
    server.shutdown().awaitTermination();
    return;
  }
  var address = new InetSocketAddress(InetAddress.getByName(args[1]), Integer.parseInt(args[2]));
  if (args[0].equals("serve")) {
    Server server = serve(device, loops, address);
    System.err.println("Listening on " + args[1] + ":" + server.getPort());
    server.awaitTermination();
  } else {
    call(device, loops, address);
  }
}

void main(String[] args) {
  if (!String.join(" ", args).matches("((serve|call) \\S+ \\d{1,5})?")) {
    System.err.println("Give serve HOST PORT, call HOST PORT or nothing");
    System.exit(2);
  }
  String name = System.getProperty("device");
  var loops = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
  try (var device =
      name != null
          ? Device.open(name)
          : args.length > 0 ? Device.open() : Device.openOrSoftware()) {
    run(device, loops, args);
    loops.shutdownGracefully(0, 30, TimeUnit.SECONDS).sync();
  } catch (Exception e) {
    // gRPC's own message says little, and keeps the reason in its cause.
    Throwable cause = e.getCause();
    System.err.println(e.getMessage() + (cause == null ? "" : ": " + cause.getMessage()));
    System.exit(1);
  }
}
