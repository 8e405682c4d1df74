package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_GID_TYPE_ROCE_V1;
import static io.rdmaasync.glue.VerbsConstants.IBV_GID_TYPE_ROCE_V2;

import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.GidType;
import io.rdmaasync.Gid;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.GidEntryAttr;
import io.rdmaasync.internal.provider.PortDescription;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the filled entries of a port's GID table. */
final class GidTable {
  /** An address handle names its source GID in one byte. */
  private static final int USABLE_ENTRIES = 256;

  private GidTable() {}

  /**
   * Reads the table of a port.
   *
   * @param length the length of that table, gaps included
   */
  static List<GidEntry> read(DeviceContext device, int port, int length, boolean isRoce) {
    List<GidEntry> table = query(device, port, length, isRoce);
    if (!isRoce && !device.isIwarp()) {
      return table;
    }
    var host = HostInterfaces.list();
    return table.stream()
        .<GidEntry>map(
            entry ->
                new PortDescription.Entry(
                    entry.index(), entry.gid(), entry.type(), interfaceOf(entry, isRoce, host)))
        .toList();
  }

  private static Optional<String> interfaceOf(GidEntry entry, boolean isRoce, HostInterfaces host) {
    Optional<String> named = entry.networkInterface();
    return isRoce
        ? named.filter(name -> host.mayOwn(name, entry.gid()))
        : named.or(() -> host.withIwarpGid(entry.gid()).stream().findFirst());
  }

  private static List<GidEntry> query(DeviceContext device, int port, int length, boolean isRoce) {
    try {
      return readAtOnce(device, port, length);
    } catch (ErrnoException e) {
      // That fails with an old libibverbs or kernel, or if another port has a longer table.
      return readSingly(device, port, length, isRoce);
    }
  }

  private static List<GidEntry> readAtOnce(DeviceContext device, int port, int length)
      throws ErrnoException {
    try (var scratch = new Scratch()) {
      int size = GidEntryAttr.STRUCT.size();
      int room = Math.max(1, length) * device.ports();
      long entries = scratch.allocate((long) room * size);
      int count = Verbs.queryGidTable(device.handle(), entries, room, 0, size);
      List<GidEntry> table = new ArrayList<>();
      for (long entry = entries; entry < entries + (long) count * size; entry += size) {
        int index = GidEntryAttr.GID_INDEX.getInt(entry);
        Gid gid = Gid.fromBytes(GidEntryAttr.GID.getBytes(entry));
        if (GidEntryAttr.PORT_NUM.getInt(entry) == port && isUsable(index, gid)) {
          GidType type =
              switch (GidEntryAttr.GID_TYPE.getInt(entry)) {
                case IBV_GID_TYPE_ROCE_V1 -> GidType.ROCE_V1;
                case IBV_GID_TYPE_ROCE_V2 -> GidType.ROCE_V2;
                default -> GidType.INFINIBAND;
              };
          table.add(
              new PortDescription.Entry(
                  index,
                  gid,
                  type,
                  HostInterfaces.nameOf(GidEntryAttr.NDEV_IFINDEX.getInt(entry))));
        }
      }
      return List.copyOf(table);
    }
  }

  private static List<GidEntry> readSingly(
      DeviceContext device, int port, int length, boolean isRoce) {
    List<GidEntry> table = new ArrayList<>();
    String attributes = "ports/" + port + "/gid_attrs/";
    try (var scratch = new Scratch()) {
      long out = scratch.allocate(GidEntryAttr.STRUCT);
      for (int index = 0; index < Math.min(length, USABLE_ENTRIES); index++) {
        try {
          Verbs.queryGid(device.handle(), port, index, GidEntryAttr.GID.at(out));
        } catch (ErrnoException gap) {
          continue;
        }
        Gid gid = Gid.fromBytes(GidEntryAttr.GID.getBytes(out));
        if (isUsable(index, gid)) {
          boolean v2 = device.sysfs(attributes + "types/" + index).orElse("").equals("RoCE v2");
          GidType type = v2 ? GidType.ROCE_V2 : isRoce ? GidType.ROCE_V1 : GidType.INFINIBAND;
          table.add(
              new PortDescription.Entry(
                  index, gid, type, device.sysfs(attributes + "ndevs/" + index)));
        }
      }
    }
    return List.copyOf(table);
  }

  /** An empty entry is zero or, on InfiniBand, a link-local subnet prefix with no GUID. */
  private static boolean isUsable(int index, Gid gid) {
    boolean prefixOnly = gid.isLinkLocal() && ByteBuffer.wrap(gid.toBytes()).getLong(8) == 0;
    return index < USABLE_ENTRIES && !gid.equals(Gid.ZERO) && !prefixOnly;
  }
}
