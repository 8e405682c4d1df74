package io.rdmaasync.internal.memory;

import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.runtime.Shortage;
import java.lang.foreign.MemorySegment;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Threshold;

/** JFR's record of a slow registration. */
@Name("io.rdmaasync.MemoryRegistration")
@Label("Memory Registration")
@Description("The device pinned and mapped memory, and that took long")
@Category("RDMA")
@Threshold("10 ms")
final class RegistrationEvent extends Event {
  @Label("Device")
  String device = "";

  @Label("Size")
  @DataAmount
  long bytes;

  static RegistrationEvent start(OpenDevice device, MemorySegment segment) {
    var event = new RegistrationEvent();
    event.device = device.info.name();
    event.bytes = segment.byteSize();
    event.begin();
    return event;
  }

  /** On a full heap the event is lost, and not the registration. */
  void finish() {
    try {
      commit();
    } catch (Error e) {
      Shortage.recoverFrom(e);
    }
  }
}
