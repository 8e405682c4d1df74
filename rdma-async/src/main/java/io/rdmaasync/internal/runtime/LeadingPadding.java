package io.rdmaasync.internal.runtime;

/**
 * A cache line of unused fields. The JVM places a subclass's fields after them, so those share no
 * line with the object before. A further subclass adds the padding that follows.
 */
@SuppressWarnings("unused")
public abstract class LeadingPadding {
  /** Fills the gap after the object's header, where the JVM would put a subclass's field. */
  private int gap;

  private long p0, p1, p2, p3, p4, p5;
}
