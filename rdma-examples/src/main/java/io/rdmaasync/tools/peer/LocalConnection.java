package io.rdmaasync.tools.peer;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.ToolException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Two queue pairs of this process that are connected to each other, on one port or on two. */
public record LocalConnection(QueuePair near, QueuePair far) implements AutoCloseable {
  private static final int TIMEOUT_SECONDS = 10;

  /**
   * Connects the queue pairs, and checks that packets get through. They exchange their endpoints
   * directly, except on iWARP, which can only connect through a listening port.
   */
  public static LocalConnection connect(
      Device near, QueuePairOptions nearOptions, Device far, QueuePairOptions farOptions) {
    if (!near.info().supports(DeviceInfo.Feature.ENDPOINT_CONNECT)) {
      return throughAcceptor(near, nearOptions, far, farOptions);
    }
    var link =
        new LocalConnection(near.createQueuePair(nearOptions), far.createQueuePair(farOptions));
    try {
      link.connectByEndpoints();
      return link;
    } catch (RuntimeException e) {
      link.close();
      throw e;
    }
  }

  private void connectByEndpoints() {
    CompletableFuture.allOf(near.connect(far.endpoint()), far.connect(near.endpoint())).join();
    try {
      near.write(LocalMemory.empty(), RemoteMemory.of(0, 0, 0))
          .orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS)
          .join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof TimeoutException
          ? ToolException.failed(
              "no packet got from GID %s to GID %s within %d s"
                  .formatted(near.endpoint().gid(), far.endpoint().gid(), TIMEOUT_SECONDS))
          : e;
    }
  }

  private static LocalConnection throughAcceptor(
      Device near, QueuePairOptions nearOptions, Device far, QueuePairOptions farOptions) {
    byte[] secret = new byte[16];
    new SecureRandom().nextBytes(secret);
    var accepting =
        ConnectionOptions.defaults()
            .withQueuePair(farOptions)
            .withAdmission(
                request ->
                    CompletableFuture.completedFuture(
                        MessageDigest.isEqual(secret, request.userData())
                            ? Admission.accept()
                            : Admission.reject("this port is private to one process")));
    var connecting = ConnectionOptions.defaults().withQueuePair(nearOptions).withUserData(secret);
    var address = new InetSocketAddress(addressOf(far.info()), 0);
    try (var acceptor = Acceptor.bind(far, address, accepting)) {
      return new LocalConnection(
          Connector.to(near, acceptor.localAddress(), connecting).connect().join(),
          acceptor.accept().orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS).join());
    }
  }

  /** Returns an IP address of the port's network interface, by preference an IPv4 one. */
  public static InetAddress addressOf(DeviceInfo port) {
    try {
      return NetworkInterface.networkInterfaces()
          .filter(network -> leadsTo(network.getName(), port))
          .flatMap(NetworkInterface::inetAddresses)
          .max(Comparator.comparing(address -> address instanceof Inet4Address))
          .orElseThrow(
              () ->
                  ToolException.failed(
                      "the network interface of %s has no IP address; give it one with `ip address add`"
                          .formatted(port.name())));
    } catch (SocketException e) {
      throw ToolException.from(e);
    }
  }

  /**
   * Returns whether an interface belongs to the port. It opens the device by the interface's name,
   * because a GID table need not list the interface.
   */
  private static boolean leadsTo(String network, DeviceInfo port) {
    try (var device =
        Device.open(DeviceOptions.defaults().withName(network).withPort(port.port()))) {
      return device.info().name().equals(port.name());
    } catch (RdmaException noDevice) {
      return false;
    }
  }

  @Override
  public void close() {
    near.close();
    far.close();
  }
}
