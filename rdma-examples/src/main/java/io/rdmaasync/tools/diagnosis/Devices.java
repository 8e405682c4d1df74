package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.OutputFlags;
import io.rdmaasync.tools.report.Report;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Table;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Lists every port as the library sees it. */
@Command(
    name = "devices",
    header = "List the devices and ports, with their limits and GID tables.",
    footer = {
      "%nExamples:",
      "  rdma-async devices                   every port, and the software device",
      "  rdma-async devices -d mlx5_0 --json  one device, as a list of its ports"
    })
public final class Devices implements Tool {
  private static final Table GIDS =
      new Table(
          List.of(
              Column.text("index", 9, "index"),
              Column.text("GID", 39, "gid"),
              Column.text("type", 10, "type"),
              Column.text("interface", 12, "interface"),
              new Column("", 0, "chosen", gid -> gid.flag("chosen") ? "<- chosen" : "")));

  @Mixin private PortFilter filter = new PortFilter();
  @Mixin private OutputFlags output = new OutputFlags();

  /** Creates the command. */
  public Devices() {}

  @Override
  public void run(Console console) {
    Report report = output.open(console, "devices", Machine.facts());
    report.sweep(true);
    report.sections(Devices::sections);
    report.run(
        () -> {
          filter.check();
          List<DeviceInfo> all = ports(console);
          List<DeviceInfo> wanted =
              all.stream().filter(p -> filter.takes(PortFacts.of(p), HostFacts.files())).toList();
          if (wanted.isEmpty()) {
            throw ToolException.failed(filter.noneAmong(all.stream().map(PortFacts::of).toList()));
          }
          for (DeviceInfo port : wanted) {
            print(report.text(), report.add(describe(port)));
          }
        });
  }

  private List<DeviceInfo> ports(Console console) {
    var ports = new ArrayList<DeviceInfo>();
    try {
      if (!filter.isSoftware()) {
        ports.addAll(Device.list());
      }
    } catch (RdmaException e) {
      console.note("No RDMA device: " + e.getMessage() + ". rdma-async doctor says more.");
    }
    try (var software = Device.software()) {
      ports.add(software.info());
    }
    return ports;
  }

  static Fields describe(DeviceInfo port) {
    var limits = port.limits();
    var chosen = port.preferredGid();
    return ConnectionFields.describe(port)
        .put("state", lower(port.state()))
        .put("link_layer", lower(port.linkLayer()))
        .put("iwarp", port.isIwarp())
        .put("active_mtu", port.activeMtu())
        .put("max_mtu", port.maxMtu())
        .put("bits_per_second", port.bitsPerSecond())
        .put("lid", port.lid())
        .put("numa_node", port.numaNode().isPresent() ? port.numaNode().getAsInt() : null)
        .put("features", port.features().stream().sorted().map(Devices::lower).toList())
        .put(
            "limits",
            new Fields()
                .put("queue_pairs", limits.queuePairs())
                .put("queue_depth", limits.queueDepth())
                .put("shared_queue_depth", limits.sharedQueueDepth())
                .put("completion_queue_capacity", limits.completionQueueCapacity())
                .put("slices", limits.slices())
                .put("read_depth", limits.readDepth())
                .put("message_bytes", limits.messageBytes())
                .put("region_bytes", limits.regionBytes()))
        .put("gid_index", chosen.map(GidEntry::index).orElse(null))
        .put("gid", chosen.map(entry -> entry.gid().toString()).orElse(null))
        .put("gids", port.gids().stream().map(entry -> describe(entry, port)).toList());
  }

  private static Fields describe(GidEntry entry, DeviceInfo port) {

    return new Fields()
        .put("index", entry.index())
        .put("gid", entry.gid().toString())
        .put("type", ConnectionFields.gidType(port, entry::type))
        .put("interface", entry.networkInterface().orElse(null))
        .put("chosen", port.preferredGid().filter(gid -> gid.index() == entry.index()).isPresent());
  }

  private static String lower(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }

  private static void print(PrintWriter out, Fields port) {
    out.println(title(port));
    facts(port).asMap().forEach((name, value) -> out.printf("    %-12s%s%n", name, value));
    if (port.objects("gids").isEmpty()) {
      out.println("    The GID table is empty");
    } else {
      out.println(GIDS.header().stripTrailing());
      port.objects("gids").forEach(gid -> out.println(GIDS.row(gid).stripTrailing()));
    }
    out.println();
  }

  private static List<Section> sections(List<Fields> ports) {
    var sections = new ArrayList<Section>();
    for (Fields port : ports) {
      sections.add(new Section.Facts(title(port), facts(port)));
      sections.add(new Section.Rows("GIDs of " + title(port), GIDS, port.objects("gids")));
    }
    return sections;
  }

  private static String title(Fields port) {
    return TextFormat.oneLine(port.text("device")) + " port " + port.count("ib_port");
  }

  private static Fields facts(Fields port) {
    Fields limits = port.object("limits");
    long rate = port.count("bits_per_second");
    long region = limits.count("region_bytes");
    String link =
        switch (port.text("link_layer")) {
          case "infiniband" -> "InfiniBand, LID " + port.count("lid");
          case "ethernet" -> port.flag("iwarp") ? "Ethernet (iWARP)" : "Ethernet (RoCE)";
          default -> "software (pure Java: TCP, or copies within a process)";
        };
    return new Fields()
        .put("state", port.text("state"))
        .put("link layer", link)
        .put("MTU", port.count("active_mtu") + " active, " + port.count("max_mtu") + " at most")
        .put(
            "rate",
            rate == 0
                ? null
                : BigDecimal.valueOf(rate, 9).stripTrailingZeros().toPlainString() + " Gbit/s")
        .put("NUMA node", port.asMap().get("numa_node"))
        .put(
            "queues",
            "%s pairs, %s deep; shared %s deep; completion %s deep"
                .formatted(
                    TextFormat.count(limits.count("queue_pairs")),
                    TextFormat.count(limits.count("queue_depth")),
                    TextFormat.count(limits.count("shared_queue_depth")),
                    TextFormat.count(limits.count("completion_queue_capacity"))))
        .put(
            "operations",
            "%s a message, in %s; %s in flight"
                .formatted(
                    Sizes.exact(limits.count("message_bytes")),
                    TextFormat.count(limits.count("slices"), "slice"),
                    TextFormat.count(limits.count("read_depth"), "read")))
        .put("regions", region == Long.MAX_VALUE ? "any size" : "up to " + Sizes.exact(region))
        .put(
            "features",
            port.asMap().get("features") instanceof List<?> features
                ? features.stream()
                    .map(feature -> feature.toString().replace('_', ' '))
                    .collect(Collectors.joining(", "))
                : null);
  }
}
