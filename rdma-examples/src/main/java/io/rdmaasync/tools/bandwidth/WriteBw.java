package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code write_bw}. */
@Command(
    name = "write_bw",
    header = "Measure the bandwidth of writes into the server's memory.",
    description = BandwidthCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async write_bw --duration 5                   both ends in this process",
      "  rdma-async write_bw 9000 --clients 4               a server for four clients at once",
      "  rdma-async write_bw 10.0.0.1 9000 --wait 60        a client that waits for it",
      "  rdma-async write_bw --bidirectional --min-gbps 90  exit with 3 if it is slower"
    })
public final class WriteBw extends BandwidthCommand {
  /** Creates the command. */
  public WriteBw() {
    super(OperationKind.WRITE);
  }
}
