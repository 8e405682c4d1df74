package io.rdmaasync.internal.verbs;

import java.util.Optional;

/** The maker of a device, and the behaviour of that maker's driver that no query reveals. */
enum Vendor {
  NVIDIA,
  BROADCOM,
  INTEL,
  QLOGIC,
  ALIBABA,
  /** Soft-RoCE and Soft-iWARP: the kernel's own devices, on an ordinary network card. */
  KERNEL,
  OTHER;

  /** Returns the vendor with this {@code vendor_id}, which is a PCI id or an IEEE OUI. */
  static Vendor of(int id) {
    return switch (id) {
      case 0x02c9, 0x15b3 -> NVIDIA;
      case 0x14e4 -> BROADCOM;
      case 0x8086 -> INTEL;
      case 0x1077 -> QLOGIC;
      case 0x1ded -> ALIBABA;
      case 0, 0xffffff, 0x626d74 -> KERNEL;
      default -> OTHER;
    };
  }

  /** Returns whether the driver is known to post and poll without a system call. */
  boolean staysInUserSpace() {
    return this == NVIDIA;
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
