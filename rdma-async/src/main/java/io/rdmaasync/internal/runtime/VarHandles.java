package io.rdmaasync.internal.runtime;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** Finds fields for atomic access. */
public final class VarHandles {
  private VarHandles() {}

  /** Returns the handle of a field of the class that made the lookup. */
  public static VarHandle find(MethodHandles.Lookup lookup, String field, Class<?> type) {
    try {
      return lookup.findVarHandle(lookup.lookupClass(), field, type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }
}
