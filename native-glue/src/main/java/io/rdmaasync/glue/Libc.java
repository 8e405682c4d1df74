package io.rdmaasync.glue;

import static io.rdmaasync.glue.Library.C;

/** The functions of the C library. */
public final class Libc {
  private static final int CACHE_LINE = 64;

  private static final Function FREE = C.function("free");
  private static final Function POLL = C.function("poll");
  private static final Function EVENTFD = C.function("eventfd");
  private static final Function EVENTFD_WRITE = C.function("eventfd_write");
  private static final Function EVENTFD_READ = C.function("eventfd_read");
  private static final Function CLOSE = C.function("close");
  private static final Function FCNTL = C.function("fcntl");
  private static final Function GETRLIMIT = C.function("getrlimit");
  private static final Function MMAP = C.function("mmap");
  private static final Function MUNMAP = C.function("munmap");
  private static final Function MADVISE = C.function("madvise");
  private static final Function ALIGNED_ALLOC = C.function("aligned_alloc");
  private static final Function STRERROR = C.function("strerror");
  private static final Function IF_INDEXTONAME = C.function("if_indextoname");
  private static final Function SYSCALL = C.function("syscall");

  private Libc() {}

  public static void free(long address) {
    FREE.plain(address, 0, 0);
  }

  /** Returns how many descriptors are ready, or -1 after a signal. */
  public static int poll(long descriptors, int count, int timeoutMillis) {
    return POLL.plain(descriptors, count, timeoutMillis);
  }

  public static int eventfd(int initial, int flags) throws ErrnoException {
    return EVENTFD.nonNegative(initial, flags);
  }

  public static boolean eventfdWrite(int descriptor, long value) {
    return EVENTFD_WRITE.plain(descriptor, value, 0) == 0;
  }

  public static boolean eventfdRead(int descriptor, long valueOut) {
    return EVENTFD_READ.plain(descriptor, valueOut, 0) == 0;
  }

  public static void close(int descriptor) {
    CLOSE.plain(descriptor, 0, 0);
  }

  public static int fcntl(int descriptor, int command, int argument) throws ErrnoException {
    return FCNTL.nonNegative(descriptor, command, argument);
  }

  public static void getrlimit(int resource, long limitOut) throws ErrnoException {
    GETRLIMIT.status(resource, limitOut);
  }

  public static long mmap(
      long address, long bytes, int protection, int flags, int descriptor, long offset)
      throws ErrnoException {
    return MMAP.pointer(address, bytes, protection, flags, descriptor, offset);
  }

  public static void munmap(long address, long bytes) {
    MUNMAP.plain(address, bytes, 0);
  }

  public static void madvise(long address, long bytes, int advice) throws ErrnoException {
    MADVISE.status(address, bytes, advice);
  }

  /** Returns zeroed memory on cache lines of its own, for {@link #free}. */
  public static long allocate(long bytes) {
    long rounded = Math.ceilDiv(bytes, CACHE_LINE) * CACHE_LINE;
    long address = ALIGNED_ALLOC.value(CACHE_LINE, rounded);
    if (address == 0) {
      throw new OutOfMemoryError("no native memory for " + bytes + " bytes");
    }
    Memory.ALL.asSlice(address, rounded).fill((byte) 0);
    return address;
  }

  /** Returns an error number's text, and the number. */
  public static String describe(int errno) {
    return Memory.string(STRERROR.value(errno)) + " (errno " + errno + ")";
  }

  /** Returns the name of a network interface. */
  public static String interfaceName(int index) throws ErrnoException {
    try (var scratch = new Scratch()) {
      return Memory.string(
          IF_INDEXTONAME.pointer(index, scratch.allocate(LibcConstants.IF_NAMESIZE)));
    }
  }

  /**
   * Sets a range's NUMA policy. The C library has no wrapper for it, so this is the system call.
   */
  public static void mbind(long address, long bytes, int mode, long nodeMask, int maskBits)
      throws ErrnoException {
    var mbind = new Function("mbind", SYSCALL.address());
    if (LibcConstants.SYS_mbind < 0) {
      throw new ErrnoException(mbind.name(), LibcConstants.ENOSYS);
    }
    mbind.status(LibcConstants.SYS_mbind, address, bytes, mode, nodeMask, maskBits, 0);
  }
}
