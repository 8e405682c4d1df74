package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.Device;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.peer.Plan;
import io.rdmaasync.tools.report.Report;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code send_bw}. The loop that it measures is in {@link Worker}. */
@Command(
    name = "send_bw",
    header = "Measure the bandwidth of sends, from the server to the client.",
    description = BandwidthCommand.SWEEPS,
    footerHeading = "%nExamples:%n",
    footer = {
      "  rdma-async send_bw                                 both ends in this process",
      "  rdma-async send_bw 9000                            the server, and on another host:",
      "  rdma-async send_bw 10.0.0.1 9000 --verify          its client",
      "  rdma-async send_bw --size 64 --workers 1,2,4,64    how the rate grows with workers",
      "  rdma-async send_bw --size 64..8MiB --report bw.html"
    })
public final class SendBw extends BandwidthCommand {
  @Option(
      names = "--rdmapp",
      description = "Talk to rdmapp's send_bw: one connection, no warm-up, no settings exchanged.")
  private boolean rdmapp;

  /** Creates the command. */
  public SendBw() {
    super(OperationKind.SEND);
  }

  @Override
  void check(Plan plan) {
    super.check(plan);
    if (rdmapp) {
      RdmappRun.check(plan, flags);
    }
  }

  @Override
  void measure(Console console, Report report, Device device, Plan plan) throws Exception {
    if (rdmapp) {
      judge(new RdmappRun(console, report, device, flags).run(plan));
    } else {
      super.measure(console, report, device, plan);
    }
  }
}
