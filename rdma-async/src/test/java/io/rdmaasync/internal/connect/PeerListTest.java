package io.rdmaasync.internal.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PeerListTest {
  private static InetSocketAddress at(String host, int port) {
    return new InetSocketAddress(InetAddress.ofLiteral(host), port);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          10.0.0.0/16                  | 10.0.255.255    | 1     | true
          10.0.0.0/16                  | 10.1.0.0        | 1     | false
          10.0.3.4/23                  | 10.0.2.0        | 65535 | true
          10.0.3.4/23                  | 10.0.4.0        | 80    | false
          200.0.0.7                    | 200.0.0.7       | 80    | true
          200.0.0.7                    | 200.0.0.6       | 80    | false
          0.0.0.0/0                    | 255.1.2.3       | 80    | true
          0.0.0.0/0                    | ::1             | 80    | false
          10.0.0.0/8                   | ::ffff:10.1.2.3 | 80    | true
          127.0.0.1                    | 0.0.0.0         | 80    | true
          10.0.0.7:80                  | 10.0.0.7        | 80    | true
          10.0.0.7:80                  | 10.0.0.7        | 81    | false
          10.0.0.0/8:80-82             | 10.0.0.7        | 82    | true
          10.0.0.0/8:80-82             | 10.0.0.7        | 79    | false
          10.0.0.1:80 , 10.0.0.2:81    | 10.0.0.2        | 81    | true
          10.0.0.1:80 , 10.0.0.2:81    | 10.0.0.2        | 80    | false
          ::1                          | ::1             | 80    | true
          [::1]:80                     | ::1             | 81    | false
          fd00::/64:7000-7100          | fd00::ffff:1    | 7100  | true
          [FD00::]/64                  | fd00:0:0:1::    | 80    | false
          1:2:3:4:5:6:7:8              | 1:2:3:4:5:6:7:8 | 80    | true
          ::/0                         | 10.0.0.1        | 80    | false
          """)
  void aServerIsListedByItsAddressAndPort(String list, String host, int port, boolean listed) {
    assertThat(new PeerList(list).hasServer(at(host, port))).isEqualTo(listed);
  }

  @Test
  void aClientIsListedByItsAddressAndTheServersPort() {
    var peers = new PeerList("10.0.0.0/16:80");
    assertThat(peers.hasClient(at("10.0.0.1", 5000), at("10.9.0.1", 80))).isTrue();
    assertThat(peers.hasClient(at("10.0.0.1", 80), at("10.0.0.2", 81))).isFalse();
    assertThat(peers.hasClient(at("10.9.0.1", 5000), at("10.0.0.1", 80))).isFalse();
  }

  @Test
  void aNameIsNeverLookedUp() {
    var name = InetSocketAddress.createUnresolved("localhost", 80);
    assertThat(new PeerList("127.0.0.0/8").hasServer(name)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "localhost",
        "*",
        "10.0.0",
        "10.0.0.256",
        "10.0.0.0/33",
        "10.0.0.0/",
        "10.0.0.1:0",
        "10.0.0.1:65536",
        "10.0.0.1:9-8",
        "10.0.0.1:80/8",
        "1::2::3",
        "1:2:3",
        ":::",
        "12345::",
        "::/129",
        "1:2:3:4:5:6:7:8:80"
      })
  void aBadEntryIsNamedWithTheCure(String entry) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new PeerList("10.0.0.0/8," + entry))
        .withMessageContainingAll('"' + entry + "\" in io.rdmaasync.peers", "such as 10.0.0.0/16");
  }
}
