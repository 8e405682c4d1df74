package io.rdmaasync.internal.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.Unpooled;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.RdmaException;
import io.rdmaasync.testing.Fuzz;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DecodersTest {
  private static final String MAGIC = "52444d414153594e";
  private static final String ENDPOINT =
      "01ff1000" + "0000" + "00000000000000000000ffff7f000001" + "00000011" + "00000005";
  private static final String HELLO = "01002c" + "0202" + "0200" + "00002710" + ENDPOINT;

  private static HandshakeFrame decode(String hex) {
    return new HandshakeDecoder().decode(Unpooled.wrappedBuffer(HexFormat.of().parseHex(hex)));
  }

  @Test
  void theHelloHasItsDocumentedBytes() {
    assertThat(HexFormat.of().formatHex(RawPeer.hello(LinkLayer.ETHERNET).encodeFirst()))
        .isEqualTo(MAGIC + HELLO + "020102" + "000103");
  }

  @ParameterizedTest
  @CsvSource({
    "47, does not speak",
    "16, uses TLS",
    MAGIC + "012001, the limit is 8192",
    MAGIC + "020402, the limit is 1025",
    MAGIC + "040000, unexpected frame",
    MAGIC + "0100020101, version 1 of rdma-async",
    MAGIC + "0100020303, upgrade both ends",
    MAGIC + "0100020202, cut short",
    MAGIC + HELLO + "410000000000, the limit is 64",
    MAGIC + HELLO + "001001000000, the limit is 4096",
  })
  void refusesByName(String hex, String message) {
    assertThatThrownBy(() -> decode(hex))
        .isInstanceOf(RdmaException.class)
        .hasMessageContaining(message);
  }

  @Test
  void surviveFuzzing(@TempDir Path scratch) throws Exception {
    var hello = RawPeer.hello(LinkLayer.SOFTWARE);
    Fuzz.run(
        DecoderFuzzTarget.class,
        List.of(
            HexFormat.of().parseHex(MAGIC + HELLO + "020102000103" + "030000040000050000"),
            new HandshakeFrame.Abort(false, "no").encodeFirst(),
            new RdmappMessage(hello.endpoint(), hello.userData()).encode()),
        scratch);
  }
}
