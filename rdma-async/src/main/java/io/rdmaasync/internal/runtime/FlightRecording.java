package io.rdmaasync.internal.runtime;

import jdk.jfr.FlightRecorder;

/** Keeps the library's JFR events from being loaded until someone has started the recorder. */
public final class FlightRecording {
  /** A runtime that was made with jlink may lack the module. */
  private static final boolean AVAILABLE = ModuleLayer.boot().findModule("jdk.jfr").isPresent();

  private FlightRecording() {}

  /** Returns whether this JVM has, or has had, a recording. */
  public static boolean hasBegun() {
    return AVAILABLE && FlightRecorder.isInitialized();
  }
}
