package io.rdmaasync.internal.verbs;

import java.util.Map;
import java.util.Optional;

/** The maker of a device, and the behaviour of that maker's driver that no query reveals. */
enum Vendor {
  NVIDIA,
  BROADCOM,
  INTEL,
  QLOGIC,
  ALIBABA,
  MICROSOFT,
  /** Soft-RoCE and Soft-iWARP: the kernel's own devices, on an ordinary network card. */
  KERNEL,
  OTHER;

  private static final int MANA_READ_RING_BYTES = 4096;

  /**
   * Returns the vendor of a device. What it reports may be a reseller's id, or on older kernels
   * none. Its PCI vendor may be that of the network card below Soft-RoCE. So neither is enough
   * alone.
   *
   * @param reported its {@code vendor_id}, which is a PCI id or an IEEE OUI
   * @param pci the vendor of its PCI device, or -1
   */
  static Vendor of(int reported, int pci) {
    Vendor vendor = withId(reported);
    return vendor == OTHER || (reported == 0 && withId(pci) == MICROSOFT) ? withId(pci) : vendor;
  }

  private static Vendor withId(int id) {
    return switch (id) {
      case 0x02c9, 0x15b3 -> NVIDIA;
      case 0x14e4 -> BROADCOM;
      case 0x8086 -> INTEL;
      case 0x1077 -> QLOGIC;
      case 0x1ded -> ALIBABA;
      case 0x1414 -> MICROSOFT;
      case 0, 0xffffff, 0x626d74 -> KERNEL;
      default -> OTHER;
    };
  }

  /**
   * Returns whether the driver is known to post and poll without a system call. NVIDIA's has a
   * switch for debugging that makes a poll sleep for ever.
   */
  boolean neverBlocks(Map<String, String> environment) {
    return this == NVIDIA && !environment.containsKey("MLX5_FREEZE_ON_ERROR_CQE");
  }

  /** Returns whether its InfiniBand or RoCE ports have unreliable datagrams. */
  boolean hasDatagrams() {
    return this != MICROSOFT;
  }

  /**
   * Returns the deepest send queue that can be all reads. Many releases of MANA's driver give reads
   * one page whatever the depth. Each takes 16 bytes and as many for each slice, in units of 32.
   */
  int deepestSendQueue(int slices) {
    return this == MICROSOFT
        ? MANA_READ_RING_BYTES / (32 * Math.ceilDiv(1 + slices, 2))
        : Integer.MAX_VALUE;
  }

  /** Returns whether the driver gives EIO for every completion queue that the kernel refuses. */
  boolean hidesWhyItRefusesACq() {
    return this == ALIBABA;
  }

  /** Returns the environment variable that, set to 1, makes the driver do without its locks. */
  Optional<String> singleThreadSwitch() {
    return switch (this) {
      case NVIDIA -> Optional.of("MLX5_SINGLE_THREADED");
      case BROADCOM -> Optional.of("BNXT_SINGLE_THREADED");
      default -> Optional.empty();
    };
  }

  /**
   * Returns whether an empty receive must be given a slice of no bytes. Without one, Intel's driver
   * may fill the slice of the receive before. The cards of Broadcom and QLogic need one, and their
   * drivers add it, but not on a shared queue.
   */
  boolean receiveNeedsASlice(boolean shared) {
    return this == INTEL || (shared && (this == BROADCOM || this == QLOGIC));
  }

  /**
   * Returns whether destroying a queue pair leaves its completions in their queue, each with a
   * pointer to it that a later poll follows.
   */
  boolean leavesDanglingCompletions() {
    return this == QLOGIC;
  }
}
