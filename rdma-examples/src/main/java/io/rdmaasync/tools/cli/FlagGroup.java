package io.rdmaasync.tools.cli;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Chooses the heading under which {@code --help} lists a flag. On a class it applies to each flag
 * that the class declares. A flag without it is listed under {@link Kind#WORK}.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.FIELD, ElementType.METHOD})
public @interface FlagGroup {
  /** Returns the group. */
  Kind value();

  /** The groups, in the order of the help. */
  enum Kind {
    /** Whether this end is the server or the client, and how the ends connect. */
    CONNECTION("Server and client"),
    /** What the command transfers, and for how long. */
    WORK("What to run"),
    /** The device, and how its packets cross the network. */
    DEVICE("Device and network"),
    /** Where results go, and which of them count as a failure. */
    OUTPUT("Output"),
    /** What is needed when another program is the peer. */
    OTHER_PROGRAMS("With another program as the peer");

    final String heading;

    Kind(String heading) {
      this.heading = heading;
    }
  }
}
