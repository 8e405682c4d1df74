package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code atomic_lat}. */
@Command(
    name = "atomic_lat",
    header = "Measure the latency of atomic additions: a whole round trip.",
    description = LatencyCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async atomic_lat                                 both ends in this process",
      "  rdma-async atomic_lat 9000                            the server, and on another host:",
      "  rdma-async atomic_lat 10.0.0.1 9000 --max-p99 20      exit with 3 above 20 us",
      "  rdma-async atomic_lat --count 1000000 --json"
    })
public final class AtomicLat extends LatencyCommand {
  /** Creates the command. */
  public AtomicLat() {
    super(OperationKind.ATOMIC);
  }
}
