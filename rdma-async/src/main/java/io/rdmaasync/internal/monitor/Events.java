package io.rdmaasync.internal.monitor;

import io.rdmaasync.Counters;
import io.rdmaasync.DeviceStatus;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.runtime.PrintableText;
import java.time.Duration;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;
import org.jspecify.annotations.Nullable;

/** The JFR events of connections and devices. Users rely on their names and those of the fields. */
final class Events {
  /** A shorter wait is ordinary back-pressure. */
  private static final Duration SHORTEST_STALL = Duration.ofSeconds(1);

  private Events() {}

  static void opened(OpenDevice device, DeviceStatus.Connection connection) {
    new ConnectionOpened().commit(device, connection);
  }

  static void closed(
      OpenDevice device,
      DeviceStatus.Connection connection,
      RdmaException cause,
      Duration lifetime) {
    var event = new ConnectionClosed();
    event.kind = cause.kind().name();
    event.reason = NamedException.withoutName(cause).getMessage();
    event.lifetime = lifetime.toNanos();
    event.commit(device, connection);
  }

  static void stalls(DeviceMonitor monitor) {
    for (DeviceStatus.Connection connection : monitor.status().connections()) {
      if (connection.counters().stalledFor().compareTo(SHORTEST_STALL) >= 0) {
        new ConnectionStall().commit(monitor.device, connection);
      }
    }
  }

  static void connectionStatistics(DeviceMonitor monitor) {
    for (DeviceStatus.Connection connection : monitor.status().connections()) {
      new ConnectionStatistics().commit(monitor.device, connection);
    }
  }

  static void deviceStatistics(DeviceMonitor monitor) {
    DeviceStatus status = monitor.status();
    var event = new DeviceStatistics();
    event.connections = status.connections().size();
    event.registeredBytes = status.registeredBytes();
    // JFR shows this value as "N/A".
    event.lockedMemoryLimit = status.lockedMemoryLimit().orElse(Long.MIN_VALUE);
    event.commit(monitor.device, status.totals());
  }

  @Category("RDMA")
  @StackTrace(false)
  abstract static class CountersEvent extends Event {
    @Label("Device")
    @Nullable String device;

    @Label("Operations")
    long operations;

    @Label("Transferred")
    @DataAmount
    long bytes;

    @Label("Errors")
    long errors;

    @Label("Sends in Flight")
    long sendsInFlight;

    @Label("Receives in Flight")
    long receivesInFlight;

    @Label("Backlog")
    long backlog;

    @Label("Waiting Sends")
    long waitingSends;

    @Label("Waiting to Be Sent")
    @DataAmount
    long waitingBytes;

    @Label("Unread Messages")
    long unreadMessages;

    @Label("Unread")
    @DataAmount
    long unreadBytes;

    @Label("Stalled For")
    @Timespan
    long stalledFor;

    @Label("Idle For")
    @Timespan
    long idleFor;

    final void commit(OpenDevice source, Counters counters) {
      device = source.info.name();
      operations = counters.operations();
      bytes = counters.bytes();
      errors = counters.errors();
      sendsInFlight = counters.sendsInFlight();
      receivesInFlight = counters.receivesInFlight();
      backlog = counters.backlog();
      waitingSends = counters.waitingSends();
      waitingBytes = counters.waitingBytes();
      unreadMessages = counters.unreadMessages();
      unreadBytes = counters.unreadBytes();
      stalledFor = counters.stalledFor().toNanos();
      idleFor = counters.idleFor().toNanos();
      commit();
    }
  }

  abstract static class ConnectionEvent extends CountersEvent {
    @Label("Connection")
    @Nullable String connection;

    @Label("Label")
    @Nullable String label;

    @Label("Peer Address")
    @Nullable String peerAddress;

    final void commit(OpenDevice source, DeviceStatus.Connection status) {
      connection = status.name();
      label = status.label().orElse(null);
      peerAddress = status.peerAddress().map(PrintableText::inDigits).orElse(null);
      commit(source, status.counters());
    }
  }

  @Name("io.rdmaasync.ConnectionOpened")
  @Label("Connection Opened")
  static final class ConnectionOpened extends ConnectionEvent {}

  @Name("io.rdmaasync.ConnectionClosed")
  @Label("Connection Closed")
  @Description("A connection ended, in order or not")
  static final class ConnectionClosed extends ConnectionEvent {
    @Label("Kind")
    @Nullable String kind;

    @Label("Reason")
    @Nullable String reason;

    @Label("Lifetime")
    @Timespan
    long lifetime;
  }

  @Name("io.rdmaasync.ConnectionStall")
  @Label("Connection Stall")
  @Description("A connection has something to send, and none of it has moved for a second or more")
  @Period("1 s")
  static final class ConnectionStall extends ConnectionEvent {}

  @Name("io.rdmaasync.ConnectionStatistics")
  @Label("Connection Statistics")
  @Period("60 s")
  static final class ConnectionStatistics extends ConnectionEvent {}

  @Name("io.rdmaasync.DeviceStatistics")
  @Label("Device Statistics")
  @Description("The totals of a device's connections, and its registered memory")
  @Period("10 s")
  static final class DeviceStatistics extends CountersEvent {
    @Label("Connections")
    int connections;

    @Label("Registered")
    @DataAmount
    long registeredBytes;

    @Label("Locked-Memory Limit")
    @DataAmount
    long lockedMemoryLimit;
  }
}
