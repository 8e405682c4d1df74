package io.rdmaasync;

import java.util.Map;

/**
 * A {@link DeviceStatus} as JMX shows it, for a device that was opened {@link
 * DeviceOptions#withJmx}. Its name is like {@code
 * io.rdmaasync:type=Device,name=mlx5_0,port=1,instance=1}, where the instance tells apart several
 * openings of one port.
 */
public interface DeviceMXBean {
  /** {@link Counters} as JMX shows them. */
  interface CounterValues {
    /** Returns {@link Counters#operations}. */
    long getOperations();

    /** Returns {@link Counters#bytes}. */
    long getBytes();

    /** Returns {@link Counters#errors}. */
    long getErrors();

    /** Returns {@link Counters#sendsInFlight}. */
    long getSendsInFlight();

    /** Returns {@link Counters#receivesInFlight}. */
    long getReceivesInFlight();

    /** Returns {@link Counters#backlog}. */
    long getBacklog();

    /** Returns {@link Counters#waitingSends}. */
    long getWaitingSends();

    /** Returns {@link Counters#waitingBytes}. */
    long getWaitingBytes();

    /** Returns {@link Counters#unreadMessages}. */
    long getUnreadMessages();

    /** Returns {@link Counters#unreadBytes}. */
    long getUnreadBytes();

    /** Returns {@link Counters#stalledFor}. */
    long getStalledMillis();

    /** Returns {@link Counters#idleFor}. */
    long getIdleMillis();
  }

  /** Returns how many connections are open. */
  int getConnectionCount();

  /** Returns each open connection's counters by its name. */
  Map<String, CounterValues> getConnections();

  /** Returns {@link DeviceStatus#totals}. */
  CounterValues getTotals();

  /** Returns {@link DeviceStatus#registeredBytes}. */
  long getRegisteredBytes();

  /** Returns {@link DeviceStatus#lockedMemoryLimit}, or -1 if there is none. */
  long getLockedMemoryLimit();

  /** Returns the status as text. */
  String report();
}
