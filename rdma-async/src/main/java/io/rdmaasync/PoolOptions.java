package io.rdmaasync;

/** The size of a {@link BufferPool}. Immutable. */
public final class PoolOptions extends Options {
  private static final Settings.Key<Long> BUDGET_BYTES =
      new Settings.Key<>("budgetBytes", 16L << 20);
  private static final Settings.Key<Integer> SMALLEST_BYTES =
      new Settings.Key<>("smallestBytes", 256);
  private static final Settings.Key<Integer> LARGEST_BYTES =
      new Settings.Key<>("largestBytes", 1 << 20);
  private static final Settings.Key<MemoryOptions> MEMORY =
      new Settings.Key<>("memory", MemoryOptions.defaults());
  private static final Settings.Key<Boolean> CLEARING = new Settings.Key<>("clearing", true);

  private PoolOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static PoolOptions defaults() {
    return new PoolOptions(Settings.DEFAULTS);
  }

  /** Sets the memory that the pool registers. The default is 16 MiB. */
  public PoolOptions withBudgetBytes(long bytes) {
    return new PoolOptions(
        settings.with(BUDGET_BYTES, Checks.range("budgetBytes", bytes, 8, Long.MAX_VALUE)));
  }

  /** Returns what {@link #withBudgetBytes} set. */
  public long budgetBytes() {
    return settings.get(BUDGET_BYTES);
  }

  /**
   * Sets the size classes: the powers of two from {@code smallestBytes} to {@code largestBytes}
   * that fit the budget. A lease costs the budget its length, rounded up to a class. The default is
   * 256 bytes to 1 MiB.
   */
  public PoolOptions withSizeClasses(int smallestBytes, int largestBytes) {
    if (Integer.bitCount(smallestBytes) != 1 || Integer.bitCount(largestBytes) != 1) {
      throw new IllegalArgumentException(
          "size classes must be powers of two, but are " + smallestBytes + " and " + largestBytes);
    }
    return new PoolOptions(
        settings
            .with(SMALLEST_BYTES, smallestBytes, 8, 1 << 30)
            .with(LARGEST_BYTES, largestBytes, smallestBytes, 1 << 30));
  }

  /** Returns the smallest size class. */
  public int smallestBytes() {
    return settings.get(SMALLEST_BYTES);
  }

  /** Returns the largest size class. */
  public int largestBytes() {
    return settings.get(LARGEST_BYTES);
  }

  /**
   * Sets where the pool's memory lies.
   *
   * @throws IllegalArgumentException if the options grant remote access
   */
  public PoolOptions withMemory(MemoryOptions options) {
    if (!options.access().isEmpty()) {
      throw new IllegalArgumentException(
          "a pool cannot have remote access, since one key would open every lease; allocate a region for what peers may reach");
    }
    return new PoolOptions(settings.with(MEMORY, options));
  }

  /** Returns what {@link #withMemory} set. */
  public MemoryOptions memory() {
    return settings.get(MEMORY);
  }

  /**
   * Sets whether each lease starts as zeros, as it does by default. Turn that off only where every
   * byte is written before it is read or sent: a lease then holds what its last user left in it.
   */
  public PoolOptions withClearing(boolean clearing) {
    return new PoolOptions(settings.with(CLEARING, clearing));
  }

  /** Returns what {@link #withClearing} set. */
  public boolean clearing() {
    return settings.get(CLEARING);
  }
}
