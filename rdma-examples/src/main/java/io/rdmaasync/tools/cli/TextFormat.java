package io.rdmaasync.tools.cli;

import java.net.InetSocketAddress;
import java.util.Locale;

/** Formats numbers and text alike in every locale, and so that they are safe on a terminal. */
public final class TextFormat {
  private static final int LONGEST_LINE = 2000;

  private TextFormat() {}

  /** Makes text from anywhere one line of bounded length, with no control characters. */
  public static String oneLine(String text) {
    return clip(text.stripTrailing(), LONGEST_LINE)
        .replaceAll("\\R\\s*", " ")
        .replaceAll("[\\p{Cc}\\p{Cf}]", "?");
  }

  /** Cuts text to a number of characters, and marks the cut. */
  public static String clip(String text, int longest) {
    return text.length() <= longest ? text : text.substring(0, longest) + "...";
  }

  /** Returns a whole number with its thousands set apart: {@code 8,192}. */
  public static String count(long value) {
    return String.format(Locale.ROOT, "%,d", value);
  }

  /** Returns a count with its noun: {@code 1 worker}, {@code 4 workers}. */
  public static String count(long value, String noun) {
    return count(value) + " " + noun + (value == 1 ? "" : "s");
  }

  /** Returns a number with at least five significant digits and no exponent. */
  public static String number(double value) {
    double size = Math.abs(value);
    int decimals = size == 0 ? 0 : Math.clamp(4 - (long) Math.floor(Math.log10(size)), 0, 12);
    return decimal(value, decimals);
  }

  /** Returns a number with this many decimals. */
  public static String decimal(double value, int decimals) {
    return String.format(Locale.ROOT, "%,." + decimals + "f", value);
  }

  /** Returns {@code host:port}, with an IPv6 address in brackets. */
  public static String address(InetSocketAddress address) {
    String host = address.getHostString();
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
  }
}
