package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code call_lat}. */
@Command(
    name = "call_lat",
    header = "Measure the latency of calls: a request of --size, and its echo.",
    description = LatencyCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async call_lat                                   both ends in this process",
      "  rdma-async call_lat 9000                              the server, and on another host:",
      "  rdma-async call_lat 10.0.0.1 9000 --max-p99 20        exit with 3 above 20 us",
      "  rdma-async call_lat --size 64..1MiB                   from messages to transfers"
    })
public final class CallLat extends LatencyCommand {
  /** Creates the command. */
  public CallLat() {
    super(OperationKind.CALL);
  }
}
