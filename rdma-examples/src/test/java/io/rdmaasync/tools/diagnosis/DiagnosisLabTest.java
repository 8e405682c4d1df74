package io.rdmaasync.tools.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Gid;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.LabLink;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("lab")
class DiagnosisLabTest {
  private static String field(String devinfo, String name) {
    var match = Pattern.compile("(?m)^\\s*" + name + ":\\s*(\\S+)").matcher(devinfo);
    assertThat(match.find()).as("%s in %s", name, devinfo).isTrue();
    return match.group(1);
  }

  @Test
  void devicesAgreesWithIbvDevinfo() {
    String stock = LabLink.shell("ibv_devinfo -v -d rxe0");
    Fields port =
        Running.inJvm("devices -d rdma0 --json").finish().succeeded().jsonList().getFirst();
    Fields limits = port.object("limits");

    assertThat(port.text("device")).isEqualTo(field(stock, "hca_id"));
    assertThat("port_" + port.text("state")).isEqualToIgnoringCase(field(stock, "state"));
    assertThat(port.text("link_layer")).isEqualToIgnoringCase(field(stock, "link_layer"));
    assertThat(
            List.of(
                port.count("ib_port"),
                port.count("active_mtu"),
                port.count("max_mtu"),
                port.count("lid"),
                limits.count("queue_pairs"),
                limits.count("queue_depth"),
                limits.count("shared_queue_depth"),
                limits.count("completion_queue_capacity"),
                limits.count("slices"),
                limits.count("read_depth"),
                limits.count("message_bytes")))
        .isEqualTo(
            Pattern.compile(" ")
                .splitAsStream(
                    "port active_mtu max_mtu port_lid max_qp max_qp_wr max_srq_wr max_cqe max_sge max_qp_rd_atom max_msg_sz")
                .map(name -> Long.decode(field(stock, name)))
                .toList());
    double lanes = Double.parseDouble(field(stock, "active_width").replace("X", ""));
    assertThat(port.number("bits_per_second"))
        .isEqualTo(lanes * Double.parseDouble(field(stock, "active_speed")) * 1e9);
    assertThat(port.objects("gids"))
        .map(gid -> gid.count("index") + " " + gid.text("gid") + " " + gid.text("type"))
        .containsExactlyElementsOf(
            Pattern.compile("GID\\[ *(\\d+)]:\\s*(\\S+), (.*)")
                .matcher(stock)
                .results()
                .map(gid -> gid.group(1) + " " + gid.group(2) + " " + gid.group(3))
                .toList());
    assertThat(port.objects("gids"))
        .filteredOn(gid -> gid.flag("chosen"))
        .map(gid -> gid.text("gid"))
        .containsExactly(Gid.of(InetAddress.ofLiteral(Running.HOST)).toString());
  }

  @Test
  void doctorFindsNothingWrongWithTheLab() {
    assertThat(Running.inJvm("doctor -d rxe0").finish().succeeded().out())
        .contains("rxe0 port 1 wrote, read and sent", "RDMA works here.");
  }

  /** Runs the command that the doctor gives for a check, which must then be content. */
  private static void cure(String check, int exitCode) {
    Fields before = Running.inJvm("doctor -d rxea --json").finish().exited(exitCode).json();
    List<Fields> found = complaints(before, check);
    assertThat(found).as("%s", before).hasSize(1);
    LabLink.shell(found.getFirst().text("cure").replaceAll("sudo | \\(.*", "") + "; sleep 0.3");
    Fields after = Running.inJvm("doctor -d rxea --json").finish().succeeded().json();
    assertThat(complaints(after, check)).isEmpty();
  }

  private static List<Fields> complaints(Fields result, String check) {
    return result.objects("findings").stream()
        .filter(finding -> finding.text("check").equals(check) && finding.has("cure"))
        .toList();
  }

  @Test
  void doctorsCuresWork() {
    try (var _ = new LabLink(1500)) {
      cure("mtu", 0);
      LabLink.shell("ip -6 address flush dev enda");
      cure("link_local_gid", 0);
      LabLink.shell("ip link set enda down");
      cure("port", 1);
    }
  }

  @Test
  void doctorSeesAnOrdinaryUsersLimits(@TempDir Path folder) throws IOException {
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    List<String> doctor = Running.jarCommand().command();
    Path jar = Files.copy(Path.of(doctor.getLast()), folder.resolve("tools.jar"));
    // The private /dev/infiniband has one node that anyone may open, and two that only root may.
    String script =
        """
        cp -a /dev/infiniband nodes; chmod 600 nodes/uverbs*
        chmod 666 nodes/$(basename $(dirname $(grep -l rxea /sys/class/infiniband_verbs/*/ibdev)))
        mount -t tmpfs nodes /dev/infiniband; cp -a nodes/* /dev/infiniband
        ulimit -l 64
        exec setpriv --reuid 65534 --regid 65534 --clear-groups "$0" -jar "$1" doctor
        """;
    try (var _ = new LabLink(9000)) {
      var command =
          new ProcessBuilder("unshare", "-m", "sh", "-ec", script, doctor.getFirst(), "" + jar);
      assertThat(Running.process(command.directory(folder.toFile())).finish().exited(1).out())
          .contains(
              "this user may not open /dev/infiniband/uverbs0, the node of rxe0",
              "rxea can be opened",
              "register 64 KiB at most",
              "a loopback transfer on rxea port 1 failed");
    }
  }
}
