package io.rdmaasync.internal.verbs;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * A card for the stand-in to play: the limits and habits that its driver's source shows. None has
 * been compared with the real card. Each is a list of the stand-in's commands, in which {@code LO}
 * is the index of the loopback interface.
 */
public enum Personality {
  /** NVIDIA ConnectX on Ethernet (mlx5), with each address as a RoCE v1 and a RoCE v2 GID. */
  CONNECTX_ROCE(connectX(), roce(), List.of("set spare_events 3")),

  /** ConnectX on a partitioned InfiniBand fabric, as a limited member of the default partition. */
  CONNECTX_INFINIBAND(
      connectX(),
      List.of(
          "port 0 1 infiniband 1",
          "gid 0 1 0 fe80::2:c903:1:1 0 0",
          "gid 0 1 1 fe80:: 0 0",
          "pkey 0 1 0 7fff",
          "pkey 0 1 1 8001")),

  /** ConnectX seen from a pod: the host's GIDs come first, and using one gives ENODEV. */
  CONNECTX_IN_A_POD(
      connectX(),
      List.of(
          "gid 0 1 0 fe80::1 1 999999",
          "gid 0 1 1 fe80::1 2 999999",
          "gid 0 1 2 ::ffff:198.51.100.1 1 LO",
          "gid 0 1 3 ::ffff:198.51.100.1 2 LO",
          "port 0 1 foreign_gids 15",
          "gid 0 1 6 ::ffff:127.0.0.1 1 LO",
          "gid 0 1 7 ::ffff:127.0.0.1 2 LO",
          "set unprivileged 1")),

  /** Broadcom NetXtreme (bnxt_re), which refuses a queue pair without setting errno. */
  BROADCOM(
      roce(),
      List.of(
          "device 0 vendor " + 0x14e4,
          "device 0 max_slices 6",
          "device 0 max_inline 96",
          "device 0 inline_errno 0",
          "device 0 read_depth 126",
          "device 0 shared_needs_slice 1",
          "device 0 vendor_error 9")),

  /** Intel E810 (irdma) on RoCE, which has neither atomics nor shared receive queues. */
  INTEL_ROCE(intel(), roce(), List.of("port 0 1 mtu 3")),

  /** Intel E810 on iWARP. A read needs REMOTE_WRITE, and a request gives only one read depth. */
  INTEL_IWARP(
      intel(),
      List.of(
          "device 0 transport 1",
          "device 0 unreported_depths 1",
          "gid 0 1 0 200:0:1:: 0 LO",
          "gid 0 1 1 :: 0 0")),

  /** QLogic FastLinQ (qedr). Flushes take time, and must be polled before their queue pair goes. */
  QLOGIC(
      roce(),
      List.of(
          "device 0 vendor " + 0x1077,
          "device 0 max_slices 4",
          "device 0 flush_delay_ns 300000",
          "device 0 keeps_completions 1",
          "device 0 shared_needs_slice 1")),

  /** AMD Pensando (ionic), on which it is the poll after an arming that arms the card. */
  PENSANDO(roce(), List.of("device 0 vendor " + 0x1dd8, "set late_arming 1")),

  /**
   * Azure's MANA on a kernel that reports no largest message. Its reads have one page of room, and
   * a completion queue is no deeper than a send queue. The card's firmware sets the depth and the
   * slices, so those two are guesses.
   */
  MANA(
      roce(),
      List.of(
          "device 0 vendor " + 0x1414,
          "device 0 max_message 0",
          "device 0 max_depth 1024",
          "device 0 max_cqe 1024",
          "device 0 max_slices 15",
          "device 0 read_ring_bytes 4096",
          "device 0 atomics 0",
          "device 0 shared_queues 0",
          "device 0 datagrams 0")),

  /** Alibaba's eRDMA, which is iWARP with one slice for each request. */
  ERDMA(
      List.of(
          "device 0 vendor " + 0x1ded,
          "device 0 transport 1",
          "device 0 max_depth 8192",
          "device 0 max_slices 1",
          "device 0 max_inline 96",
          "device 0 read_depth 128",
          "device 0 unreported_depths 2",
          "device 0 shared_queues 0",
          "device 0 datagrams 0",
          "gid 0 1 0 200:0:1:: 0 LO",
          "gid 0 1 1 :: 0 0"));

  @SuppressWarnings("ImmutableEnumChecker") // it is an unmodifiable list
  final List<String> commands;

  @SafeVarargs
  Personality(List<String>... parts) {
    var all = new ArrayList<String>();
    for (List<String> part : parts) {
      all.addAll(part);
    }
    commands = List.copyOf(all);
  }

  /** Prints the names, for {@code bin/test}. */
  public static void main(String[] arguments) {
    Stream.of(values()).forEach(System.out::println);
  }

  public static Personality named(String name) {
    return Stream.of(values())
        .filter(personality -> personality.toString().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "rdma.fabrics takes in-process, shared-memory, tcp, verbs, hardware and %s, but has '%s'"
                        .formatted(List.of(values()), name)));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private static List<String> roce() {
    return List.of(
        "gid 0 1 0 fe80::1 1 LO",
        "gid 0 1 1 fe80::1 2 LO",
        "gid 0 1 2 ::ffff:127.0.0.1 1 LO",
        "gid 0 1 3 ::ffff:127.0.0.1 2 LO");
  }

  private static List<String> connectX() {
    return List.of(
        "device 0 vendor " + 0x02c9,
        "device 0 sizes_in_blocks 1",
        "device 0 max_inline 828",
        "device 0 vendor_error " + 0x88,
        "set scramble 1");
  }

  private static List<String> intel() {
    return List.of(
        "device 0 vendor " + 0x8086,
        "device 0 max_depth 4063",
        "device 0 max_slices 13",
        "device 0 max_inline 101",
        "device 0 read_depth 32",
        "device 0 atomics 0",
        "device 0 shared_queues 0",
        "device 0 vendor_error " + 0x10001);
  }
}
