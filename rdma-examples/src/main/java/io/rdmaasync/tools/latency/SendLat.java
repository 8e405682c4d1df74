package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code send_lat}. */
@Command(
    name = "send_lat",
    header = "Measure the latency of sends: half the round trip of a ping-pong.",
    description = LatencyCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async send_lat                                   both ends in this process",
      "  rdma-async send_lat 9000                              the server, and on another host:",
      "  rdma-async send_lat 10.0.0.1 9000 --max-p99 20        exit with 3 above 20 us",
      "  rdma-async send_lat 10.0.0.1 9000 --compare-tcp       beside plain sockets",
      "  rdma-async send_lat --size 8..64k --report latency.html"
    })
public final class SendLat extends LatencyCommand {
  /** Creates the command. */
  public SendLat() {
    super(OperationKind.SEND);
  }
}
