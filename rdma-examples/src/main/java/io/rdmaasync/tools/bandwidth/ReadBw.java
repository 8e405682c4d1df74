package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code read_bw}. */
@Command(
    name = "read_bw",
    header = "Measure the bandwidth of reads from the server's memory.",
    description = BandwidthCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async read_bw --duration 5                    both ends in this process",
      "  rdma-async read_bw 9000 --forever                  a server that stays",
      "  rdma-async read_bw 10.0.0.1 9000 --size 4k --depth 1..16 --csv read.csv"
    })
public final class ReadBw extends BandwidthCommand {
  /** Creates the command. */
  public ReadBw() {
    super(OperationKind.READ);
  }
}
