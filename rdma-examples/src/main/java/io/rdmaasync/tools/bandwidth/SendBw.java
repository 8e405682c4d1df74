package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.peer.ConnectionPlan;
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
      "  rdma-async send_bw --server                        the server, and on another host:",
      "  rdma-async send_bw 10.0.0.1 --verify               its client",
      "  rdma-async send_bw --workers 1..64 --repeat 5      how the rate grows with workers",
      "  rdma-async send_bw 10.0.0.1 --compare-tcp          beside plain sockets",
      "  rdma-async send_bw --size 64..8MiB --report bw.html",
      "  rdma-async send_bw --perftest 10.0.0.1             a client of ib_send_bw"
    })
@FlagGroup(FlagGroup.Kind.OTHER_PROGRAMS)
public final class SendBw extends BandwidthCommand {
  @Option(
      names = "--rdmapp",
      description =
          "Talk to rdmapp's send_bw: one connection, no warm-up, no exchange of settings.")
  private boolean rdmapp;

  /** Creates the command. */
  public SendBw() {
    super(OperationKind.SEND);
  }

  @Override
  protected ConnectionPlan plan() {
    ConnectionPlan plan = super.plan();
    if (!rdmapp) {
      return plan.withProtocol(
          plan.protocol(),
          "If the peer is rdmapp's send_bw, add --rdmapp; if it is ib_send_bw, add --perftest");
    }
    Usage.require(!perftest().isPeer(), "give --rdmapp or --perftest, not both");
    RdmappBandwidth.check(plan, flags());
    return plan.withProtocol(
        Protocol.RDMAPP, "If the peer is not rdmapp's send_bw, leave out --rdmapp");
  }

  @Override
  protected boolean peerIsAnotherProgram() {
    return rdmapp || super.peerIsAnotherProgram();
  }

  @Override
  protected void measure(Console console, Report report, Device device, ConnectionPlan plan)
      throws Exception {
    if (rdmapp) {
      measureOnce(
          console,
          report,
          device,
          new RdmappBandwidth(console, report, device, plan, flags(), perftest().timeout()));
    } else {
      super.measure(console, report, device, plan);
    }
  }
}
