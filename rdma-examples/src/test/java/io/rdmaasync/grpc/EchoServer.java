package io.rdmaasync.grpc;

import io.grpc.InsecureServerCredentials;
import io.rdmaasync.Device;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;

/** Serves {@link EchoService} in a process of its own, which a test can kill. */
final class EchoServer {
  private EchoServer() {}

  static Running start(String device, int port) {
    return Running.process(
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            EchoServer.class.getName(),
            device,
            "" + port));
  }

  public static void main(String[] args) throws IOException {
    Device device = Device.open(args[0]);
    var address = new InetSocketAddress(Running.HOST, Integer.parseInt(args[1]));
    var server =
        Transport.rdma(device, device)
            .grpcServer(address, InsecureServerCredentials.create())
            .addService(new EchoService())
            .build()
            .start();
    System.err.println("Listening on " + Running.HOST + ":" + server.getPort());
    // The input ends if the test's JVM dies.
    System.in.readAllBytes();
    System.exit(0);
  }
}
