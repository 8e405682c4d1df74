package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code atomic_bw}. */
@Command(
    name = "atomic_bw",
    header = "Measure the rate of atomic additions to the server's memory.",
    description = BandwidthCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async atomic_bw --duration 5                  both ends in this process",
      "  rdma-async atomic_bw 9000                          the server, and on another host:",
      "  rdma-async atomic_bw 10.0.0.1 9000 --workers 1..64 --json"
    })
public final class AtomicBw extends BandwidthCommand {
  /** Creates the command. */
  public AtomicBw() {
    super(OperationKind.ATOMIC);
  }
}
