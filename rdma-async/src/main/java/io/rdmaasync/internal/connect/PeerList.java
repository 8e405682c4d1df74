package io.rdmaasync.internal.connect;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The subnets and ports that get RDMA, as the property {@value #PROPERTY} lists them.
 *
 * <p>The agent parses it before the program's {@code main}. So it reads addresses by itself: using
 * {@link InetAddress} then would fix properties such as {@code java.net.preferIPv4Stack} before the
 * program has set them.
 */
public final class PeerList {
  public static final String PROPERTY = "io.rdmaasync.peers";

  /** Why a connection uses TCP, when that is what the list asks for. */
  public static final String NOT_LISTED = "the peer is not in " + PROPERTY;

  private static final int MAX_PORT = 65_535;

  /** An IPv6 address needs its brackets only where a port follows it directly. */
  private static final Pattern ENTRY =
      Pattern.compile(
          "(?:(?<v4>\\d{1,3}(?:\\.\\d{1,3}){3})|\\[(?<bracketed>[\\p{XDigit}:]+)]"
              + "|(?<bare>\\p{XDigit}*:[\\p{XDigit}:]+))"
              + "(?:/(?<prefix>\\d{1,3}))?(?::(?<low>\\d{1,5})(?:-(?<high>\\d{1,5}))?)?");

  private record Subnet(BigInteger address, int bits, int prefix, int lowPort, int highPort) {
    boolean has(byte[] host, int port) {
      return host.length * Byte.SIZE == bits
          && port >= lowPort
          && port <= highPort
          && new BigInteger(1, host).xor(address).bitLength() <= bits - prefix;
    }
  }

  private final String text;
  private final List<Subnet> subnets = new ArrayList<>();

  /**
   * Parses a list.
   *
   * @throws IllegalArgumentException naming the entry that is wrong
   */
  public PeerList(String text) {
    this.text = text.strip();
    for (String entry : text.split(",", -1)) {
      subnets.add(parse(entry.strip()));
    }
  }

  /** Parses the property, if it is set. */
  public static Optional<PeerList> fromProperty() {
    return Optional.ofNullable(System.getProperty(PROPERTY)).map(PeerList::new);
  }

  /** Returns whether a client may use RDMA to this server. A name that is unresolved may not. */
  public boolean hasServer(InetSocketAddress server) {
    return !server.isUnresolved() && has(server.getAddress(), server.getPort());
  }

  /** Returns whether a server may use RDMA with this client. The port that counts is its own. */
  public boolean hasClient(InetSocketAddress client, InetSocketAddress server) {
    return has(client.getAddress(), server.getPort());
  }

  private boolean has(InetAddress host, int port) {
    byte[] bytes =
        (host.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : host).getAddress();
    for (Subnet subnet : subnets) {
      if (subnet.has(bytes, port)) {
        return true;
      }
    }
    return false;
  }

  private static Subnet parse(String entry) {
    Matcher parts = ENTRY.matcher(entry);
    require(parts.matches(), entry, "is no IP address or subnet");
    String v4 = parts.group("v4");
    String v6 = parts.group(parts.group("bare") == null ? "bracketed" : "bare");
    int bits = v4 == null ? 128 : 32;
    BigInteger address =
        v4 == null ? join(groups(v6, entry), 16, 16, entry) : join(split(v4, "\\."), 10, 8, entry);
    int prefix = number(parts, "prefix", bits);
    require(prefix <= bits, entry, "has a prefix of more than " + bits + " bits");
    int low = number(parts, "low", 1);
    int high = number(parts, "high", parts.group("low") == null ? MAX_PORT : low);
    require(low >= 1 && low <= high && high <= MAX_PORT, entry, "has no ports from 1 to 65535");
    return new Subnet(address, bits, prefix, low, high);
  }

  /** Returns the eight groups of an IPv6 address, with zeros for its {@code ::}. */
  private static List<String> groups(String address, String entry) {
    String[] halves = address.split("::", -1);
    var groups = new ArrayList<>(split(halves[0], ":"));
    List<String> tail = halves.length == 2 ? split(halves[1], ":") : List.of();
    while (halves.length == 2 && groups.size() + tail.size() < 8) {
      groups.add("0");
    }
    groups.addAll(tail);
    require(halves.length <= 2 && groups.size() == 8, entry, "is no IP address or subnet");
    return groups;
  }

  private static List<String> split(String text, String separator) {
    return text.isEmpty() ? List.of() : List.of(text.split(separator, -1));
  }

  private static BigInteger join(List<String> groups, int radix, int bits, String entry) {
    BigInteger address = BigInteger.ZERO;
    for (String group : groups) {
      boolean fits = !group.isEmpty() && new BigInteger(group, radix).bitLength() <= bits;
      require(fits, entry, "is no IP address or subnet");
      address = address.shiftLeft(bits).or(new BigInteger(group, radix));
    }
    return address;
  }

  private static int number(Matcher parts, String group, int absent) {
    String digits = parts.group(group);
    return digits == null ? absent : Integer.parseInt(digits);
  }

  private static void require(boolean holds, String entry, String problem) {
    if (!holds) {
      throw new IllegalArgumentException(
          "\"%s\" in %s %s; write a list such as 10.0.0.0/16,10.1.0.7:7337,[fd00::]/64:7000-7100"
              .formatted(entry, PROPERTY, problem));
    }
  }

  @Override
  public String toString() {
    return text;
  }
}
