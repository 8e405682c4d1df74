package io.rdmaasync.tools.cli;

import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/**
 * An address as people write it: {@code node1}, {@code 10.0.0.1}, {@code ::1}, {@code [::1]} or
 * {@code fe80::1%eth0}, and each of those with {@code :PORT}, for which IPv6 needs its brackets.
 *
 * @param host the name or the address, without brackets
 * @param port the port, if there was one
 */
public record HostAndPort(String host, OptionalInt port) {
  private static final Pattern FORM =
      Pattern.compile("(?:\\[([^\\[\\]\\s]+)]|([^:\\[\\]\\s]+))(?::(\\d{1,9}))?");

  /** Reads the value of a flag or a key, or refuses it as bad usage by that name. */
  public static HostAndPort parse(String name, String value) {
    String text = value.strip();
    Usage.require(!text.isEmpty(), name + " is empty");
    var match = FORM.matcher(text);
    if (match.matches()) {
      return new HostAndPort(
          match.group(1) != null ? match.group(1) : match.group(2),
          match.group(3) == null
              ? OptionalInt.empty()
              : OptionalInt.of(Integer.parseInt(match.group(3))));
    }
    try {
      // The scope (%eth0) is not checked here. The code that uses the address reports an unknown
      // interface more clearly.
      var _ = Inet6Address.ofLiteral(text.replaceFirst("%[^:\\[\\]\\s]+$", ""));
      return new HostAndPort(text, OptionalInt.empty());
    } catch (IllegalArgumentException e) {
      throw ToolException.usage(
          "%s '%s' is not an address; write node1, 10.0.0.1:9000, fe80::1%%eth0 or [::1]:9000"
              .formatted(name, TextFormat.clip(text, 80)));
    }
  }

  /** Parses an address to listen on. A host that is {@code *} or missing means all addresses. */
  public static HostAndPort parseListening(String name, String value) {
    return parse(name, value.strip().replaceFirst("^:(?=\\d+$)", "*:"));
  }

  /** Returns this address's port, or else {@code other}. Two that differ are bad usage. */
  public OptionalInt portOr(OptionalInt other) {
    if (port.isPresent() && other.isPresent() && !port.equals(other)) {
      throw ToolException.usage(
          "the port is given twice, as %s and as %s".formatted(port.getAsInt(), other.getAsInt()));
    }
    return port.isPresent() ? port : other;
  }

  /** Looks the host up. If that fails, the result is an unresolved address. */
  public InetSocketAddress resolve(int number) {
    return host.equals("*") ? new InetSocketAddress(number) : new InetSocketAddress(host, number);
  }
}
