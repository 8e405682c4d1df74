package io.rdmaasync.internal.provider;

/**
 * The reusable result of one poll, as parallel arrays. {@link #id}, {@link #status} and {@link
 * #queuePairNumber} are always filled; the others only for a receive that succeeded.
 */
public final class Completions {
  public static final int CAPACITY = 64;

  /** {@link #immediate} is valid. */
  public static final int HAS_IMMEDIATE = 1;

  /** A write with immediate data took the receive. */
  public static final int IS_WRITE = 2;

  /** The first 40 bytes of a datagram's buffer hold its routing header. */
  public static final int HAS_ROUTING_HEADER = 4;

  public final long[] id = new long[CAPACITY];

  /** A {@link Status} code. */
  public final int[] status = new int[CAPACITY];

  /** The driver's own code for a failure, or 0. Filled only if the status is not success. */
  public final int[] vendorError = new int[CAPACITY];

  /** The local queue pair. */
  public final int[] queuePairNumber = new int[CAPACITY];

  /** Unsigned. For a datagram it includes the 40 bytes of the routing header. */
  public final int[] length = new int[CAPACITY];

  public final int[] flags = new int[CAPACITY];

  /** Each completion's immediate data, which the provider has converted from big-endian. */
  public final int[] immediate = new int[CAPACITY];

  /** Datagrams only. */
  public final int[] sourceQueuePair = new int[CAPACITY];

  /** Datagrams only; 0 on Ethernet. */
  public final int[] sourceLid = new int[CAPACITY];
}
