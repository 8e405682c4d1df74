package io.rdmaasync.tools.testing;

import static org.assertj.core.api.Assertions.assertThat;

/** In the lab: two Soft-RoCE devices of a test's own, rxea and rxeb, on the ends of a veth pair. */
public final class LabLink implements AutoCloseable {
  /** The address of rxea, on the interface enda. */
  public static final String ADDRESS_A = "203.0.113.1";

  /** The address of rxeb, on the interface endb. */
  public static final String ADDRESS_B = "203.0.113.2";

  /** Makes the devices, and waits until both are active and have their IPv4 GIDs. */
  public LabLink(int mtu) {
    assertThat(System.getenv("RDMA_ADDR")).as("only the lab's network may be changed").isNotNull();
    shell(
        """
        ip link add enda mtu %1$d type veth peer name endb mtu %1$d
        echo 1 >/proc/sys/net/ipv4/conf/enda/accept_local
        echo 1 >/proc/sys/net/ipv4/conf/endb/accept_local
        printf '%%s\\n' 'address add %2$s/24 dev enda' 'address add %3$s/24 dev endb' \\
          'link set enda up' 'link set endb up' | ip -batch -
        rdma link add rxea type rxe netdev enda
        rdma link add rxeb type rxe netdev endb
        for port in /sys/class/infiniband/rxe[ab]/ports/1; do
          until grep -q ACTIVE $port/state && grep -q :ffff: $port/gids/1; do sleep 0.1; done
        done
        """
            .formatted(mtu, ADDRESS_A, ADDRESS_B));
  }

  /** Runs a script, which must succeed, and returns its output. */
  public static String shell(String script) {
    return Running.process(new ProcessBuilder("sh", "-ec", script)).finish().succeeded().out();
  }

  @Override
  public void close() {
    shell("rdma link delete rxea; rdma link delete rxeb; ip link delete enda");
  }
}
