package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_ATOMIC_NONE;
import static io.rdmaasync.glue.VerbsConstants.IBV_LINK_LAYER_ETHERNET;
import static io.rdmaasync.glue.VerbsConstants.IBV_PORT_ACTIVE;
import static io.rdmaasync.glue.VerbsConstants.IBV_PORT_ACTIVE_DEFER;
import static io.rdmaasync.glue.VerbsConstants.IBV_PORT_ARMED;
import static io.rdmaasync.glue.VerbsConstants.IBV_PORT_INIT;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPF_GRH_REQUIRED;
import static io.rdmaasync.glue.VerbsConstants.IBV_TRANSPORT_IWARP;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Field;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.DeviceAttr;
import io.rdmaasync.glue.VerbsStructs.IbvDevice;
import io.rdmaasync.glue.VerbsStructs.PortAttr;
import io.rdmaasync.internal.provider.PortDescription;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** An open {@code ibv_context}. It answers queries about the device and its ports. */
final class DeviceContext implements AutoCloseable {
  /** The largest message of MANA, whose driver reports 0 on older kernels. */
  private static final long UNREPORTED_MESSAGE_BYTES = 16 << 20;

  private final long handle;
  private final String name;
  private final Path sysfs;
  private final Path node;
  private final boolean isIwarp;
  private final Vendor vendor;

  /**
   * The {@code ibv_device_attr}. It is copied to the heap, since an automatic arena would count
   * against the limit on direct memory.
   */
  private final MemorySegment attributes;

  /** Opens an {@code ibv_device}. */
  DeviceContext(long device) throws ErrnoException {
    name = IbvDevice.NAME.getString(device);
    sysfs = Path.of(IbvDevice.IBDEV_PATH.getString(device));
    node = Path.of(IbvDevice.DEV_PATH.getString(device));
    isIwarp = IbvDevice.TRANSPORT_TYPE.getInt(device) == IBV_TRANSPORT_IWARP;
    handle = Verbs.openDevice(device);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment answer = arena.allocate(DeviceAttr.STRUCT.size(), 8);
      Verbs.queryDevice(handle, answer.address());
      attributes = MemorySegment.ofArray(answer.toArray(ValueLayout.JAVA_BYTE));
    } catch (ErrnoException e) {
      close();
      throw e;
    }
    vendor = Vendor.of(attribute(DeviceAttr.VENDOR_ID), pciVendor(sysfs));
  }

  /** Returns the vendor of the PCI device of the device with this folder in sysfs, or -1. */
  static int pciVendor(Path sysfs) {
    return read(sysfs, "device/vendor").map(Integer::decode).orElse(-1);
  }

  long handle() {
    return handle;
  }

  String name() {
    return name;
  }

  boolean isIwarp() {
    return isIwarp;
  }

  /** Returns the folder in sysfs of the device's node, such as {@code uverbs0}. */
  Path node() {
    return node;
  }

  int ports() {
    return attribute(DeviceAttr.PHYS_PORT_CNT);
  }

  /** Returns a member of 1 or 4 bytes of the device's {@code ibv_device_attr}. */
  int attribute(Field field) {
    return field.size() == 1
        ? Byte.toUnsignedInt(attributes.get(ValueLayout.JAVA_BYTE, field.offset()))
        : attributes.get(ValueLayout.JAVA_INT_UNALIGNED, field.offset());
  }

  boolean hasAtomics() {
    return attribute(DeviceAttr.ATOMIC_CAP) != IBV_ATOMIC_NONE;
  }

  Vendor vendor() {
    return vendor;
  }

  /** Returns whether the device is one of the kernel's own, on an ordinary network card. */
  boolean isEmulated() {
    return vendor() == Vendor.KERNEL;
  }

  boolean isSoftIwarp() {
    return isIwarp && isEmulated();
  }

  /** Returns whether a network interface is that of a port. */
  boolean isOn(DeviceInfo port, String networkInterface) {
    return hasInterface(port.port(), networkInterface)
        || (isIwarp
            && port.gids().stream()
                .anyMatch(
                    entry ->
                        HostInterfaces.list().withIwarpGid(entry.gid()).contains(networkInterface)))
        || port.gids().stream()
            .anyMatch(entry -> entry.networkInterface().equals(Optional.of(networkInterface)));
  }

  /** Returns whether a network interface, such as an IPoIB one, belongs to a port of the device. */
  private boolean hasInterface(int port, String networkInterface) {
    return sysfs("device/net/" + networkInterface + "/dev_port")
        .filter(Integer.toString(port - 1)::equals)
        .isPresent();
  }

  /** Reads a file below the device's folder in sysfs. */
  Optional<String> sysfs(String file) {
    return read(sysfs, file);
  }

  static Optional<String> read(Path folder, String file) {
    try {
      return Optional.of(Files.readString(folder.resolve(file)).strip());
    } catch (IOException | InvalidPathException e) {
      return Optional.empty();
    }
  }

  /** Queries a port. The preferred GID is the one at {@code gidIndex}, if that is given. */
  PortDescription describe(int port, OptionalInt gidIndex) {
    try (var scratch = new Scratch()) {
      long state = queryPort(scratch, port);
      boolean ethernet = PortAttr.LINK_LAYER.getInt(state) == IBV_LINK_LAYER_ETHERNET;
      List<GidEntry> gids =
          GidTable.read(this, port, PortAttr.GID_TBL_LEN.getInt(state), ethernet && !isIwarp);
      return new PortDescription(
          name,
          port,
          portState(PortAttr.STATE.getInt(state)),
          ethernet ? LinkLayer.ETHERNET : LinkLayer.INFINIBAND,
          isIwarp,
          Units.mtuBytes(PortAttr.ACTIVE_MTU.getInt(state)),
          Units.mtuBytes(PortAttr.MAX_MTU.getInt(state)),
          bitsPerSecond(port, state),
          ethernet ? 0 : PortAttr.LID.getInt(state),
          gids,
          GidChoice.choose(gids, gidIndex, null, null),
          sysfs("device/numa_node").stream()
              .filter(node -> node.matches("\\d{1,4}"))
              .mapToInt(Integer::parseInt)
              .findFirst(),
          features(),
          limits(Integer.toUnsignedLong(PortAttr.MAX_MSG_SZ.getInt(state))));
    }
  }

  /** Verbs has no code for a lane above 100 Gb/s, so sysfs may know of a higher rate. */
  private long bitsPerSecond(int port, long state) {
    long coded =
        Units.bitsPerSecond(
            PortAttr.ACTIVE_WIDTH.getInt(state), PortAttr.ACTIVE_SPEED.getInt(state));
    long gigabits =
        sysfs("ports/" + port + "/rate")
            .filter(rate -> rate.matches("\\d{3,5} Gb/sec.*"))
            .map(rate -> Long.valueOf(rate.split(" ", 2)[0]))
            .orElse(0L);
    return Math.max(coded, gigabits * 1_000_000_000);
  }

  /** Returns whether every packet of the port needs a routing header, as on a virtual function. */
  boolean requiresRoutingHeader(int port) {
    return (portAttribute(port, PortAttr.FLAGS) & IBV_QPF_GRH_REQUIRED) != 0;
  }

  /** Queries a member of a port's {@code ibv_port_attr}. */
  int portAttribute(int port, Field field) {
    try (var scratch = new Scratch()) {
      return field.getInt(queryPort(scratch, port));
    }
  }

  private long queryPort(Scratch scratch, int port) {
    long state = scratch.allocate(PortAttr.STRUCT);
    try {
      Verbs.queryPort(handle, port, state);
    } catch (ErrnoException e) {
      throw Failures.of("query port " + port + " of " + name, e);
    }
    return state;
  }

  private static PortState portState(int state) {
    return switch (state) {
      case IBV_PORT_INIT -> PortState.INITIALIZING;
      case IBV_PORT_ARMED -> PortState.ARMED;
      case IBV_PORT_ACTIVE, IBV_PORT_ACTIVE_DEFER -> PortState.ACTIVE;
      default -> PortState.DOWN;
    };
  }

  private Set<Feature> features() {
    Set<Feature> features =
        isIwarp ? EnumSet.of(Feature.SEND_WAITS_FOR_RECEIVE) : EnumSet.allOf(Feature.class);
    features.removeAll(Set.of(Feature.ATOMICS, Feature.SHARED_RECEIVE_QUEUES));
    if (!vendor.hasDatagrams()) {
      features.remove(Feature.DATAGRAMS);
    }
    if (hasAtomics()) {
      features.add(Feature.ATOMICS);
    }
    if (attribute(DeviceAttr.MAX_SRQ) > 0) {
      features.add(Feature.SHARED_RECEIVE_QUEUES);
    }
    return Collections.unmodifiableSet(features);
  }

  private PortDescription.Maxima limits(long messageBytes) {
    long regionBytes =
        attributes.get(ValueLayout.JAVA_LONG_UNALIGNED, DeviceAttr.MAX_MR_SIZE.offset());
    int readDepth =
        Math.min(attribute(DeviceAttr.MAX_QP_RD_ATOM), attribute(DeviceAttr.MAX_QP_INIT_RD_ATOM));
    return new PortDescription.Maxima(
        attribute(DeviceAttr.MAX_QP),
        attribute(DeviceAttr.MAX_QP_WR),
        attribute(DeviceAttr.MAX_SRQ_WR),
        attribute(DeviceAttr.MAX_CQE),
        attribute(DeviceAttr.MAX_SGE),
        Math.min(readDepth, 255),
        messageBytes == 0 ? UNREPORTED_MESSAGE_BYTES : messageBytes,
        regionBytes < 0 ? Long.MAX_VALUE : regionBytes);
  }

  @Override
  public void close() {
    Failures.release("close " + name, () -> Verbs.closeDevice(handle));
  }
}
