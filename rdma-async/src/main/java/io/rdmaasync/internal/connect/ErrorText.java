package io.rdmaasync.internal.connect;

import io.netty.util.NetUtil;
import io.rdmaasync.internal.runtime.PrintableText;
import java.net.InetSocketAddress;
import java.time.Duration;

/** The parts of error messages. */
public final class ErrorText {
  private ErrorText() {}

  /** Returns the message, or the class where there is none. */
  public static String of(Throwable error) {
    String message = error.getMessage();
    return PrintableText.of(message == null ? error.getClass().getName() : message);
  }

  /** Returns {@code host:port}, without a look-up. */
  public static String of(InetSocketAddress address) {
    String host = address.getHostString();
    return PrintableText.of(
        host.contains(":") && !address.isUnresolved()
            ? "[" + NetUtil.toAddressString(address.getAddress()) + "]:" + address.getPort()
            : NetUtil.toSocketAddressString(host, address.getPort()));
  }

  /** Returns whole seconds or milliseconds. */
  public static String of(Duration duration) {
    return duration.toMillisPart() == 0 ? duration.toSeconds() + " s" : duration.toMillis() + " ms";
  }
}
