package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code write_lat}. */
@Command(
    name = "write_lat",
    header = "Measure the latency of writes: half the round trip of a ping-pong.",
    description = LatencyCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async write_lat                                  both ends in this process",
      "  rdma-async write_lat 9000                             the server, and on another host:",
      "  rdma-async write_lat 10.0.0.1 9000 --max-p99 20       exit with 3 above 20 us",
      "  rdma-async write_lat --size 8..64k --csv latency.csv"
    })
public final class WriteLat extends LatencyCommand {
  /** Creates the command. */
  public WriteLat() {
    super(OperationKind.WRITE);
  }
}
