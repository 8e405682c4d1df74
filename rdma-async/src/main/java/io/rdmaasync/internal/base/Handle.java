package io.rdmaasync.internal.base;

import static java.util.Objects.requireNonNull;

/** What the user holds of a {@link Resource}. A subclass implements the public interface. */
public abstract class Handle<R extends Resource> {
  public final R resource;

  public final LeakWatch watch;

  /** Made beforehand, so that a full heap cannot keep a handle from closing. */
  private final Runnable close;

  public Handle(R resource) {
    this(resource, LeakWatch.of(resource));
  }

  public Handle(R resource, LeakWatch watch) {
    this.resource = resource;
    this.watch = watch;
    this.close = resource::close;
  }

  /** Returns the library's own object behind a public interface. */
  public static <H> H unwrap(Object handle, Class<H> type) {
    if (!type.isInstance(requireNonNull(handle))) {
      throw foreign(handle);
    }
    return type.cast(handle);
  }

  public static IllegalArgumentException foreign(Object handle) {
    return new IllegalArgumentException(
        handle.getClass().getName() + " was not made by rdma-async; get it from a Device");
  }

  public void close() {
    watch.closing(close);
  }

  @Override
  public String toString() {
    return resource.toString();
  }
}
