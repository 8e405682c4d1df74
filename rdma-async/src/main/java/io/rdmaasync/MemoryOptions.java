package io.rdmaasync;

import java.util.List;
import java.util.OptionalInt;
import java.util.Set;

/** How memory is allocated, and what peers may do to it. Immutable. */
public final class MemoryOptions extends Options {
  private static final Settings.Key<Set<Access>> ACCESS = new Settings.Key<>("access", Set.of());
  private static final Settings.Key<Boolean> HUGE_PAGES = new Settings.Key<>("hugePages", false);
  private static final Settings.Key<Boolean> RELAXED_ORDERING =
      new Settings.Key<>("relaxedOrdering", false);
  private static final Settings.OptionalKey<Integer> NUMA_NODE =
      new Settings.OptionalKey<>("numaNode");

  private MemoryOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static MemoryOptions defaults() {
    return new MemoryOptions(Settings.DEFAULTS);
  }

  /** Sets what peers may do to the memory. By default they may do nothing. */
  public MemoryOptions withAccess(Access... access) {
    return new MemoryOptions(settings.with(ACCESS, Set.copyOf(List.of(access))));
  }

  /** Returns what {@link #withAccess} set. */
  public Set<Access> access() {
    return settings.get(ACCESS);
  }

  /**
   * Takes the memory from Linux's reserved huge pages. This needs native access. Where they cannot
   * be had the allocation fails and says why; it never falls back.
   */
  public MemoryOptions withHugePages(boolean hugePages) {
    return new MemoryOptions(settings.with(HUGE_PAGES, hugePages));
  }

  /** Returns what {@link #withHugePages} set. */
  public boolean hugePages() {
    return settings.get(HUGE_PAGES);
  }

  /**
   * Binds the memory to a NUMA node, such as {@link DeviceInfo#numaNode()}. This needs Linux and
   * native access. Where it cannot be done the allocation fails and says why.
   */
  public MemoryOptions withNumaNode(int node) {
    return new MemoryOptions(settings.with(NUMA_NODE, node, 0, 1023));
  }

  /** Returns what {@link #withNumaNode} set. */
  public OptionalInt numaNode() {
    return settings.getInt(NUMA_NODE);
  }

  /**
   * Lets the device place incoming bytes in any order (PCIe relaxed ordering), which some
   * processors need to reach a fast link's full rate. A finished receive or read still has all its
   * bytes, but a peer's write can no longer be awaited by watching its last byte. It is off by
   * default, and a device that cannot do it ignores it.
   */
  public MemoryOptions withRelaxedOrdering(boolean relaxed) {
    return new MemoryOptions(settings.with(RELAXED_ORDERING, relaxed));
  }

  /** Returns what {@link #withRelaxedOrdering} set. */
  public boolean relaxedOrdering() {
    return settings.get(RELAXED_ORDERING);
  }
}
