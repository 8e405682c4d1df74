package io.rdmaasync.tools.perftest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What perftest tells its peer of one queue pair: hexadecimal fields between colons, and a NUL. The
 * long form has the GID, which the short form, for plain InfiniBand, leaves out.
 *
 * @param endpoint the queue pair, with the reads and atomics that it answers at once
 * @param address where the peer may read and write; no length is given
 * @param key the key of that memory
 */
record KeyRecord(Endpoint endpoint, long address, int key, boolean longForm) {
  static final int SHORT_BYTES = 59;
  static final int LONG_BYTES = 108;

  /** At this offset the long form has a colon, and the short form has a digit. */
  private static final int FORM_OFFSET = 52;

  private static final HexFormat GID = HexFormat.ofDelimiter(":");
  private static final Pattern FORM =
      Pattern.compile(
          "(H{4}):(H{4}):(H{6}):(H{6}):(H{8}):(H{16}):(?:((?:H{2}:){15}H{2}):H{8}:|H{8})\\x00"
              .replace("H", "\\p{XDigit}"));

  /** Returns the length of the record that starts with these {@link #SHORT_BYTES} bytes. */
  static int length(byte[] start) {
    return start[FORM_OFFSET] == ':' ? LONG_BYTES : SHORT_BYTES;
  }

  static Optional<KeyRecord> parse(byte[] bytes) {
    var fields = FORM.matcher(new String(bytes, ISO_8859_1));
    if (!fields.matches()) {
      return Optional.empty();
    }
    String gid = fields.group(7);
    var endpoint =
        Endpoint.of(
                HexFormat.fromHexDigits(fields.group(1)),
                gid == null ? Gid.ZERO : Gid.fromBytes(GID.parseHex(gid)),
                HexFormat.fromHexDigits(fields.group(3)),
                HexFormat.fromHexDigits(fields.group(4)))
            .withReadDepth(Math.min(255, HexFormat.fromHexDigits(fields.group(2))));
    return Optional.of(
        new KeyRecord(
            endpoint,
            HexFormat.fromHexDigitsToLong(fields.group(6)),
            HexFormat.fromHexDigits(fields.group(5)),
            gid != null));
  }

  /**
   * Formats the record. Its last field names a shared receive queue, which we never use, so it is
   * 0.
   */
  byte[] toBytes() {
    String start =
        "%04x:%04x:%06x:%06x:%08x:%016x:"
            .formatted(
                endpoint.lid(),
                endpoint.readDepth(),
                endpoint.queuePairNumber(),
                endpoint.packetSequenceNumber(),
                key,
                address);
    String end = longForm ? GID.formatHex(endpoint.gid().toBytes()) + ":00000000:" : "00000000";
    return (start + end + "\0").getBytes(ISO_8859_1);
  }
}
