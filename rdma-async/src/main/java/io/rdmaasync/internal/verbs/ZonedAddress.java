package io.rdmaasync.internal.verbs;

import java.net.InetAddress;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An IP address as text gives it, such as {@code fe80::1%eth0}. The JDK would refuse a zone whose
 * interface has no IPv6 address, though a RoCE port has a link-local GID there too.
 *
 * @param zone the name of the network interface that follows the {@code %}, by name or by index
 */
record ZonedAddress(InetAddress address, Optional<String> zone) {
  private static final Pattern ZONE = Pattern.compile("%([^\\]]+)");

  /** Returns nothing if the text is no address. It looks no host name up. */
  static Optional<ZonedAddress> parse(String text) {
    Matcher zone = ZONE.matcher(text);
    Optional<String> name =
        zone.find() ? Optional.of(interfaceName(zone.group(1))) : Optional.empty();
    try {
      return Optional.of(new ZonedAddress(InetAddress.ofLiteral(zone.replaceFirst("")), name));
    } catch (IllegalArgumentException noAddress) {
      return Optional.empty();
    }
  }

  private static String interfaceName(String zone) {
    return zone.matches("\\d{1,9}")
        ? HostInterfaces.nameOf(Integer.parseInt(zone)).orElse(zone)
        : zone;
  }
}
