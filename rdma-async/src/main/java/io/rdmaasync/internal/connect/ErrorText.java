package io.rdmaasync.internal.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.time.Duration;

/** The parts of error messages. */
public final class ErrorText {
  /** The most text that a peer is sent, or may send. */
  static final int MAX_BYTES = 1024;

  private ErrorText() {}

  /** Returns bounded text on one line, with {@code ?} for whatever a terminal would act on. */
  public static String printable(String text) {
    var out = new StringBuilder();
    int bytes = 0;
    for (int c : text.codePoints().limit(MAX_BYTES).toArray()) {
      String shown = isPrintable(c) ? Character.toString(c) : "?";
      bytes += shown.getBytes(UTF_8).length;
      if (bytes > MAX_BYTES) {
        break;
      }
      out.append(shown);
    }
    return out.toString();
  }

  private static boolean isPrintable(int c) {
    return switch (Character.getType(c)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR,
          Character.PRIVATE_USE,
          Character.SURROGATE,
          Character.UNASSIGNED ->
          false;
      default -> true;
    };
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
