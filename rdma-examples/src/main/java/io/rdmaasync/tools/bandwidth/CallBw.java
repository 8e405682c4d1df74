package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.OperationKind;
import picocli.CommandLine.Command;

/** {@code call_bw}. */
@Command(
    name = "call_bw",
    header = "Measure the bandwidth of calls: short requests, and replies of --size.",
    description = BandwidthCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async call_bw --size 1MiB                     both ends in this process",
      "  rdma-async call_bw --server                        the server, and on another host:",
      "  rdma-async call_bw 10.0.0.1 --verify               its client",
      "  rdma-async call_bw --size 64 --workers 1..64       how the calls a second grow with callers"
    })
public final class CallBw extends BandwidthCommand {
  /** Creates the command. */
  public CallBw() {
    super(OperationKind.CALL);
  }
}
