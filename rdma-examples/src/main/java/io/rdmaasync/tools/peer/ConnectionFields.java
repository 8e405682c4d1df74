package io.rdmaasync.tools.peer;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Report;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes the device and the connections of a run, as keys of its results and as text. */
public final class ConnectionFields {
  private ConnectionFields() {}

  /** Names the device and the path of a result, for people. */
  public static String where(Fields result) {
    String port =
        result.text(Key.PROVIDER).equals("soft") ? "" : " port " + result.count(Key.IB_PORT);
    return "device " + result.text(Key.DEVICE) + port + ", path " + result.text(Key.PATH);
  }

  /** Lists the device, the path and the given flags among the settings of the HTML report. */
  public static void listSettings(Report report, SharedFlags flags) {
    Fields context = report.context();
    var given = new StringJoiner(" ").setEmptyValue("none");
    flags
        .given()
        .asMap()
        .forEach((flag, value) -> given.add(value.equals("true") ? flag : flag + " " + value));
    report
        .settings()
        .put("Role", context.text(Key.ROLE).replace("both", "both ends in one process"))
        .put("Device", context.text(Key.DEVICE) + " port " + context.count(Key.IB_PORT))
        .put("Path", context.text(Key.PATH))
        .put("Flags", given.toString());
  }

  /** Gives the later results this end's role and its device. */
  public static void describe(ConnectionPlan.Role role, DeviceInfo device, Report report) {
    report.context().put(Key.ROLE, role.toString()).putAll(describe(device));
  }

  /** Returns the keys by which every result names its device. */
  public static Fields describe(DeviceInfo device) {
    return new Fields()
        .put(Key.PROVIDER, device.isSoftware() ? "soft" : "verbs")
        .put(Key.DEVICE, device.name())
        .put(Key.IB_PORT, device.port());
  }

  /** Names the protocol of a device's GID, whose type counts only on InfiniBand and RoCE. */
  public static String gidType(DeviceInfo device, Supplier<DeviceInfo.GidType> type) {
    if (device.isSoftware() || device.isIwarp()) {
      return device.isSoftware() ? "software" : "iWARP";
    }
    return switch (type.get()) {
      case INFINIBAND -> "IB";
      case ROCE_V1 -> "RoCE v1";
      case ROCE_V2 -> "RoCE v2";
    };
  }

  /** Gives the later results the path of these connections, their GIDs and the peers' addresses. */
  public static void describe(List<ConnectionInfo> connections, Report report) {
    report.context().put(Key.PATH, describe(connections.getFirst().path()));
    report
        .origin()
        .put(Key.GID, list(connections.stream().map(each -> each.local().gid().toString())));
    if (!report.context().text(Key.ROLE).equals(ConnectionPlan.Role.BOTH.toString())) {
      String addresses =
          list(
              connections.stream()
                  .flatMap(each -> each.peerAddress().stream())
                  .map(at -> at.getAddress().getHostAddress()));
      report
          .origin()
          .put(Key.PEER_HOST, addresses)
          .put(Key.PEER_ADDRESS, addresses)
          .put(
              Key.PEER_GID, list(connections.stream().map(each -> each.remote().gid().toString())));
    }
  }

  /** Joins the distinct values with commas, or returns null if there is none. */
  static @Nullable String list(Stream<String> values) {
    return values.distinct().reduce((a, b) -> a + ", " + b).orElse(null);
  }

  /** Returns the {@code path} of a result. */
  public static String describe(ConnectionInfo.Path path) {
    return switch (path) {
      case VERBS -> "verbs";
      case SHARED_MEMORY -> "shared-memory";
      case TCP -> "tcp";
      case IN_PROCESS -> "in-process";
    };
  }
}
