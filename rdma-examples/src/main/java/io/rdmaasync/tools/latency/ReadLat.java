package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code read_lat}. */
@Command(
    name = "read_lat",
    header = "Measure the latency of reads: a whole round trip.",
    description = LatencyCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async read_lat                                   both ends in this process",
      "  rdma-async read_lat 9000                              the server, and on another host:",
      "  rdma-async read_lat 10.0.0.1 9000 --max-p99 20        exit with 3 above 20 us",
      "  rdma-async read_lat --size 4k --duration 60"
    })
public final class ReadLat extends LatencyCommand {
  /** Creates the command. */
  public ReadLat() {
    super(OperationKind.READ);
  }
}
