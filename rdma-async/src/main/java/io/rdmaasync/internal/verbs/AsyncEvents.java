package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_CQ_ERR;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_DEVICE_FATAL;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_PKEY_CHANGE;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_PORT_ACTIVE;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_PORT_ERR;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_QP_ACCESS_ERR;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_QP_FATAL;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_QP_LAST_WQE_REACHED;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_QP_REQ_ERR;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_SRQ_ERR;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.AsyncEvent;
import io.rdmaasync.glue.VerbsStructs.Context;
import io.rdmaasync.internal.provider.FaultListener;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a device's asynchronous events, which report faults that belong to no request, and tells
 * the owner of each object that has failed.
 */
final class AsyncEvents {
  private static final Logger LOG = LoggerFactory.getLogger(AsyncEvents.class);
  private static final String SEE_LOG = "; the kernel's log (dmesg) may say why";

  final LastReceives lastReceives = new LastReceives();

  private final DeviceContext device;
  private final int port;
  private final EventThread thread;
  private final boolean hadNode;
  private final AtomicInteger portChanges = new AtomicInteger();

  /** The key is the address of a queue pair, completion queue or shared receive queue. */
  private final Map<Long, FaultListener> listeners = new ConcurrentHashMap<>();

  private volatile FaultListener deviceListener = _ -> {};
  private volatile @Nullable RdmaException gone;

  AsyncEvents(DeviceContext device, int port) throws ErrnoException {
    this.device = device;
    this.port = port;
    hadNode = Files.exists(device.node());
    thread =
        new EventThread(
            "rdma-events-" + device.name(),
            Context.ASYNC_FD.getInt(device.handle()),
            this::readOne,
            this::removed,
            this::checkNode);
    thread.start();
  }

  void watchDevice(FaultListener listener) {
    deviceListener = listener;
  }

  void watch(long object, FaultListener listener) {
    listeners.put(object, listener);
  }

  /** Called before the object is destroyed, after which a new one may get its address. */
  void forget(long object) {
    listeners.remove(object);
    lastReceives.forget(object);
  }

  /** Returns whether the device has failed for good or was removed. */
  boolean isGone() {
    return gone != null;
  }

  /** Throws if the device is gone. Some drivers still create objects while it is being removed. */
  void requirePresent() {
    RdmaException cause = gone;
    if (cause != null) {
      throw new RdmaException(cause.kind(), String.valueOf(cause.getMessage()), cause);
    }
  }

  /** Counts the events after which the port's partitions may have changed. */
  int portChanges() {
    return portChanges.get();
  }

  void close() {
    thread.close();
  }

  private void removed() {
    failAll(fault(IBV_EVENT_DEVICE_FATAL));
  }

  /**
   * Many drivers, Soft-RoCE and Soft-iWARP among them, raise no event when their device is removed.
   * The kernel only takes the node away, and then waits until every process has closed the device.
   */
  private void checkNode() {
    Path node = device.node();
    // If the parent folder is missing too, sysfs was unmounted and the device may still be there.
    if (hadNode && !isGone() && Files.notExists(node) && Files.exists(node.resolveSibling(""))) {
      failAll(
          new RdmaException(
              Kind.DEVICE,
              device.name() + ": the device is being removed, which waits until it is closed"));
    }
  }

  private void failAll(RdmaException cause) {
    if (!isGone()) {
      gone = cause;
      LOG.warn("{}", cause.getMessage());
    }
    lastReceives.giveUp();
    deviceListener.onFault(cause);
    listeners.values().forEach(listener -> listener.onFault(cause));
  }

  private void readOne() {
    int type;
    FaultListener listener;
    try (var scratch = new Scratch()) {
      long event = scratch.allocate(AsyncEvent.STRUCT);
      Verbs.getAsyncEvent(device.handle(), event);
      type = AsyncEvent.EVENT_TYPE.getInt(event);
      listener = listener(type, event);
      if (type == IBV_EVENT_QP_LAST_WQE_REACHED) {
        lastReceives.noteReached(AsyncEvent.ELEMENT.getLong(event));
      }
      if (type == IBV_EVENT_PKEY_CHANGE || type == IBV_EVENT_PORT_ACTIVE) {
        portChanges.incrementAndGet();
      }
      // Acknowledge before the listener runs. It may destroy the object, and that waits for the
      // acknowledgement.
      Verbs.ackAsyncEvent(event);
    } catch (ErrnoException noEvent) {
      return;
    }
    if (listener == null) {
      LOG.debug("{} raised event {}, which breaks nothing here", device.name(), type);
    } else {
      listener.onFault(fault(type));
    }
  }

  private @Nullable FaultListener listener(int type, long event) {
    return switch (type) {
      case IBV_EVENT_DEVICE_FATAL -> this::failAll;
      case IBV_EVENT_PORT_ERR -> AsyncEvent.PORT_NUM.getInt(event) == port ? deviceListener : null;
      case IBV_EVENT_CQ_ERR,
          IBV_EVENT_SRQ_ERR,
          IBV_EVENT_QP_FATAL,
          IBV_EVENT_QP_REQ_ERR,
          IBV_EVENT_QP_ACCESS_ERR ->
          listeners.get(AsyncEvent.ELEMENT.getLong(event));
      default -> null;
    };
  }

  private RdmaException fault(int type) {
    String what =
        switch (type) {
          case IBV_EVENT_PORT_ERR ->
              "port " + port + " went down (IBV_EVENT_PORT_ERR); check its link, and connect again";
          case IBV_EVENT_CQ_ERR -> "a completion queue failed (IBV_EVENT_CQ_ERR)" + SEE_LOG;
          case IBV_EVENT_SRQ_ERR -> "a shared receive queue failed (IBV_EVENT_SRQ_ERR)" + SEE_LOG;
          case IBV_EVENT_QP_FATAL -> "the queue pair failed (IBV_EVENT_QP_FATAL)" + SEE_LOG;
          case IBV_EVENT_QP_REQ_ERR ->
              "the peer sent a request that this queue pair cannot serve (IBV_EVENT_QP_REQ_ERR)";
          case IBV_EVENT_QP_ACCESS_ERR ->
              "the peer used a wrong key, a right that it lacks, or bytes outside a region"
                  + " (IBV_EVENT_QP_ACCESS_ERR)";
          default ->
              "the device failed or was removed (IBV_EVENT_DEVICE_FATAL); close it and open it again";
        };
    boolean byPeer = type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_ACCESS_ERR;
    return new RdmaException(byPeer ? Kind.BROKEN : Kind.DEVICE, device.name() + ": " + what);
  }
}
