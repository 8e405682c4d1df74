package io.rdmaasync.internal.connect;

import io.netty.util.NetUtil;
import io.rdmaasync.internal.runtime.PrintableText;
import java.net.InetSocketAddress;
import java.time.Duration;

/** The parts of error messages. */
public final class ErrorText {
  /** The most text that a peer is sent, or may send. */
  static final int MAX_BYTES = PrintableText.MAX_BYTES;

  private ErrorText() {}

  /** Returns bounded text on one line, with {@code ?} for whatever a terminal would act on. */
  public static String printable(String text) {
    return PrintableText.of(text);
  }

  /** Returns the message, or the class where there is none. */
  public static String of(Throwable error) {
    String message = error.getMessage();
    return printable(message == null ? error.getClass().getName() : message);
  }

  /** Returns {@code host:port}, without a look-up. */
  public static String of(InetSocketAddress address) {
    String host = address.getHostString();
    return printable(
        host.contains(":") && !address.isUnresolved()
            ? "[" + NetUtil.toAddressString(address.getAddress()) + "]:" + address.getPort()
            : NetUtil.toSocketAddressString(host, address.getPort()));
  }

  /** Returns whole seconds or milliseconds. */
  public static String of(Duration duration) {
    return duration.toMillisPart() == 0 ? duration.toSeconds() + " s" : duration.toMillis() + " ms";
  }
}
