package io.rdmaasync.glue;

/** The constants of the C library on Linux, under their C names. */
public final class LibcConstants {
  public static final int EPERM = 1;
  public static final int EIO = 5;
  public static final int EAGAIN = 11;
  public static final int ENOMEM = 12;
  public static final int EACCES = 13;
  public static final int EFAULT = 14;
  public static final int ENODEV = 19;
  public static final int EINVAL = 22;
  public static final int ENFILE = 23;
  public static final int EMFILE = 24;
  public static final int ENOSYS = 38;
  public static final int EOPNOTSUPP = 95;
  public static final int EADDRINUSE = 98;
  public static final int EADDRNOTAVAIL = 99;
  public static final int ENETUNREACH = 101;
  public static final int ETIMEDOUT = 110;
  public static final int ECONNREFUSED = 111;
  public static final int EHOSTUNREACH = 113;

  public static final int POLLIN = 1;
  public static final int F_GETFL = 3;
  public static final int F_SETFL = 4;
  public static final int O_NONBLOCK = 0x800;
  public static final int EFD_CLOEXEC = 0x80000;
  public static final int EFD_NONBLOCK = 0x800;
  public static final int RLIMIT_MEMLOCK = 8;
  public static final int IF_NAMESIZE = 16;
  public static final int AF_INET = 2;
  public static final int AF_INET6 = 10;

  public static final int PROT_READ = 1;
  public static final int PROT_WRITE = 2;
  public static final int MAP_PRIVATE = 2;
  public static final int MAP_ANONYMOUS = 32;
  public static final int MAP_HUGETLB = 0x40000;
  public static final int MADV_POPULATE_WRITE = 23;
  public static final int MPOL_BIND = 2;

  /** The system call's number on this processor, or -1 if it is not known. */
  public static final int SYS_mbind = mbindOn(System.getProperty("os.arch"));

  private LibcConstants() {}

  static int mbindOn(String processor) {
    return switch (processor) {
      case "amd64" -> 237;
      case "aarch64", "riscv64" -> 235;
      case "ppc64le" -> 259;
      default -> -1;
    };
  }
}
