package io.rdmaasync.internal.monitor;

import io.rdmaasync.Counters;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceMXBean;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.lang.management.ManagementFactory;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.ObjectName;
import org.slf4j.LoggerFactory;

/** A device's MXBean. Only this class uses JMX, which is loaded with it. */
final class DeviceBean implements DeviceMXBean {
  private final DeviceMonitor monitor;
  private final ObjectName name;

  private DeviceBean(DeviceMonitor monitor, ObjectName name) {
    this.monitor = monitor;
    this.name = name;
  }

  /** Takes the lowest instance that is free, so that a restarted program gets the same name. */
  static DeviceBean register(DeviceMonitor monitor) {
    DeviceInfo info = monitor.device.info;
    String device = info.name().matches("[\\w.-]+") ? info.name() : ObjectName.quote(info.name());
    String prefix = "io.rdmaasync:type=Device,name=" + device + ",port=" + info.port();
    for (int instance = 1; ; instance++) {
      try {
        var bean = new DeviceBean(monitor, new ObjectName(prefix + ",instance=" + instance));
        ManagementFactory.getPlatformMBeanServer().registerMBean(bean, bean.name);
        return bean;
      } catch (InstanceAlreadyExistsException _) {
        // This port is open already, so try the next instance.
      } catch (JMException e) {
        throw new RdmaException(
            Kind.UNSUPPORTED, "could not register " + prefix + " with JMX: " + e.getMessage(), e);
      }
    }
  }

  void unregister() {
    try {
      ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
    } catch (JMException e) {
      LoggerFactory.getLogger(DeviceBean.class).debug("Could not unregister {}", name, e);
    }
  }

  @Override
  public int getConnectionCount() {
    return monitor.status().connections().size();
  }

  @Override
  public Map<String, CounterValues> getConnections() {
    var byName = new LinkedHashMap<String, CounterValues>();
    for (var connection : monitor.status().connections()) {
      byName.put(connection.name(), new Values(connection.counters()));
    }
    return byName;
  }

  @Override
  public CounterValues getTotals() {
    return new Values(monitor.status().totals());
  }

  @Override
  public long getRegisteredBytes() {
    return monitor.device.registeredBytes.get();
  }

  @Override
  public long getLockedMemoryLimit() {
    return monitor.device.provider.lockedMemoryLimit().orElse(-1);
  }

  @Override
  public String report() {
    return monitor.status().toString();
  }

  private record Values(Counters counters) implements CounterValues {
    @Override
    public long getOperations() {
      return counters.operations();
    }

    @Override
    public long getBytes() {
      return counters.bytes();
    }

    @Override
    public long getErrors() {
      return counters.errors();
    }

    @Override
    public long getSendsInFlight() {
      return counters.sendsInFlight();
    }

    @Override
    public long getReceivesInFlight() {
      return counters.receivesInFlight();
    }

    @Override
    public long getBacklog() {
      return counters.backlog();
    }

    @Override
    public long getWaitingSends() {
      return counters.waitingSends();
    }

    @Override
    public long getWaitingBytes() {
      return counters.waitingBytes();
    }

    @Override
    public long getUnreadMessages() {
      return counters.unreadMessages();
    }

    @Override
    public long getUnreadBytes() {
      return counters.unreadBytes();
    }

    @Override
    public long getStalledMillis() {
      return counters.stalledFor().toMillis();
    }

    @Override
    public long getIdleMillis() {
      return counters.idleFor().toMillis();
    }
  }
}
