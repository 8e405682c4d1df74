package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.diagnosis.Finding.Level;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.OutputFlags;
import io.rdmaasync.tools.report.Report;
import io.rdmaasync.tools.report.Section;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Says what stands between this machine and working RDMA, and what cures it. */
@Command(
    name = "doctor",
    header = "Say what keeps RDMA from working here, and the command that cures it.",
    description =
        "It changes nothing, and ends with a transfer from each active port to itself. It exits with 0 only if there is an active port, and none of them has a problem.",
    footer = {
      "%nExamples:",
      "  rdma-async doctor                   every port",
      "  rdma-async doctor -d mlx5_0 --json  one device, for a health check"
    })
public final class Doctor implements Tool {
  @Mixin private PortFilter filter = new PortFilter();
  @Mixin private OutputFlags output = new OutputFlags();

  private final Supplier<HostFacts> machine;
  private final List<Finding> findings = new ArrayList<>();

  /** Creates the command. */
  public Doctor() {
    this(HostFacts::real);
  }

  /** Creates the command for a made-up machine, for tests. */
  Doctor(Supplier<HostFacts> machine) {
    this.machine = machine;
  }

  @Override
  public void run(Console console) {
    Report report = output.open(console, "doctor", Machine.facts());
    report.csvRows("findings");
    report.sections(Doctor::sections);
    report.run(
        () -> {
          filter.check();
          boolean works =
              filter.isSoftware() ? trySoftware(report) : examine(machine.get(), report);
          report.add(
              new Fields()
                  .put("works", works)
                  .put("findings", findings.stream().map(Finding::toFields).toList()));
          if (!works) {
            throw ToolException.failed("RDMA does not work here: " + problems().getFirst().text());
          }
          report.text().println(verdict());
        });
  }

  private boolean examine(HostFacts host, Report report) {
    new SystemChecks(host).all().forEach(finding -> add(finding, report));
    List<PortFacts> ports = host.ports().stream().filter(port -> filter.takes(port, host)).toList();
    if (ports.isEmpty() && (!host.ports().isEmpty() || problems().isEmpty())) {
      String text = host.refusal().orElseGet(() -> filter.noneAmong(host.ports()));
      add(Finding.problem("device", text, "see what there is: rdma-async devices"), report);
    }
    boolean works = true;
    var active = new ArrayList<PortFacts>();
    for (PortFacts port : ports) {
      List<Finding> found = new PortChecks(host, port).all();
      found.forEach(finding -> add(finding, report));
      if (port.state() == PortState.ACTIVE) {
        active.add(port);
        works &= found.stream().noneMatch(finding -> finding.level() == Level.PROBLEM);
      }
    }
    if (active.isEmpty()) {
      trySoftware(report);
      return false;
    }
    for (PortFacts port : active) {
      works &= add(TransferCheck.on(port.device(), port.number()), report);
    }
    return works;
  }

  private boolean trySoftware(Report report) {
    return add(TransferCheck.on(Device.SOFTWARE, 1), report);
  }

  /** Keeps and prints a finding, and returns whether it is good. */
  private boolean add(Finding finding, Report report) {
    findings.add(finding);
    report.text().printf("%-9s%s%n", finding.level(), TextFormat.oneLine(finding.text()));
    if (finding.cure() != null) {
      report.text().println("         cure: " + TextFormat.oneLine(finding.cure()));
    }
    return finding.level() == Level.OK;
  }

  private List<Finding> problems() {
    return findings.stream().filter(finding -> finding.level() == Level.PROBLEM).toList();
  }

  private String verdict() {
    if (filter.isSoftware()) {
      return "The software device works. That says nothing about RDMA hardware.";
    }
    long flaws = findings.stream().filter(finding -> finding.level() != Level.OK).count();
    return "RDMA works here"
        + (flaws == 0 ? "." : ", with " + TextFormat.count(flaws, "thing") + " to cure.");
  }

  private static List<Section> sections(List<Fields> results) {
    var sections = new ArrayList<Section>();
    var passed = new Fields();
    for (Fields result : results) {
      String works = result.flag("works") ? "yes" : "no";
      sections.add(new Section.Headline(List.of(new Section.Figure("Works", works, ""))));
      for (Fields finding : result.objects("findings")) {
        String check = finding.text("check").replace('_', ' ');
        String text = finding.text("finding");
        if (finding.has("cure")) {
          var facts = new Fields().put("Finding", text).put("Cure", finding.text("cure"));
          sections.add(new Section.Facts(finding.text("level") + ": " + check, facts));
        } else {
          passed.put(check, passed.has(check) ? passed.text(check) + "; " + text : text);
        }
      }
    }
    sections.add(new Section.Facts("In order", passed));
    return sections;
  }
}
