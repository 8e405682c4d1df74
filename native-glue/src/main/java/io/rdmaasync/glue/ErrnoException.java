package io.rdmaasync.glue;

/** A C function failed. The message names it and its error. */
public final class ErrnoException extends Exception {
  private static final long serialVersionUID = 1;

  private final String function;
  private final int errno;

  public ErrnoException(String function, int errno) {
    super(null, null, false, false);
    this.function = function;
    this.errno = errno;
  }

  @Override
  public String getMessage() {
    return function + ": " + (errno == 0 ? "it failed, and gave no reason" : Libc.describe(errno));
  }

  public int errno() {
    return errno;
  }
}
