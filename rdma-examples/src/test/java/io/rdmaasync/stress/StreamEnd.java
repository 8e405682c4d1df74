package io.rdmaasync.stress;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import java.io.IOException;
import java.net.InetSocketAddress;

/**
 * One end of an idle byte stream, which waits in a read and prints how that ends. The client's
 * argument is the server's address.
 */
final class StreamEnd {
  private static final int PORT = 9000;

  private StreamEnd() {}

  public static void main(String[] args) {
    var options = ConnectionOptions.defaults().withByteStream();
    Device device = Device.software();
    QueuePair pair;
    if (args.length == 0) {
      var acceptor = Acceptor.bind(device, new InetSocketAddress(PORT), options);
      System.out.println("Listening");
      pair = acceptor.accept().join();
    } else {
      pair = Connector.to(device, new InetSocketAddress(args[0], PORT), options).connect().join();
    }
    try {
      System.out.println("Reading");
      System.out.println("Read " + pair.stream().inputStream().read());
    } catch (IOException e) {
      System.out.println(e);
    }
    System.exit(0);
  }
}
