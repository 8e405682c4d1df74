package io.rdmaasync.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.util.NetUtil;
import java.net.InetSocketAddress;

/** Makes a peer's text fit for an error message or a log. */
public final class PrintableText {
  /** The most text that a peer is sent, or may send. */
  public static final int MAX_BYTES = 1024;

  private PrintableText() {}

  /** Returns bounded text on one line, with {@code ?} for whatever a terminal would act on. */
  public static String of(String text) {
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

  /**
   * Returns {@code host:port}, with the host's name if the address has one. It looks nothing up.
   */
  public static String of(InetSocketAddress address) {
    String host = address.getHostString();
    return host.contains(":") && !address.isUnresolved()
        ? inDigits(address)
        : of(NetUtil.toSocketAddressString(host, address.getPort()));
  }

  /** Returns {@code host:port} of a resolved address, without the host's name. */
  public static String inDigits(InetSocketAddress address) {
    return NetUtil.toSocketAddressString(
        NetUtil.toAddressString(address.getAddress()), address.getPort());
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
}
