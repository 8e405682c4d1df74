package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EADDRINUSE;
import static io.rdmaasync.glue.LibcConstants.EADDRNOTAVAIL;
import static io.rdmaasync.glue.LibcConstants.EAGAIN;
import static io.rdmaasync.glue.LibcConstants.EFAULT;
import static io.rdmaasync.glue.LibcConstants.EHOSTUNREACH;
import static io.rdmaasync.glue.LibcConstants.EIO;
import static io.rdmaasync.glue.LibcConstants.EMFILE;
import static io.rdmaasync.glue.LibcConstants.ENETUNREACH;
import static io.rdmaasync.glue.LibcConstants.ENFILE;
import static io.rdmaasync.glue.LibcConstants.ENOMEM;
import static io.rdmaasync.glue.LibcConstants.ENOSYS;
import static io.rdmaasync.glue.LibcConstants.EOPNOTSUPP;
import static io.rdmaasync.glue.LibcConstants.EPERM;
import static io.rdmaasync.glue.LibcConstants.ETIMEDOUT;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Library;
import io.rdmaasync.glue.LinkException;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns what C reports into exceptions that name the cause and the cure. */
final class Failures {
  private static final Logger LOG = LoggerFactory.getLogger(Failures.class);

  /** A call that destroys a native object. */
  interface Destructor {
    void run() throws ErrnoException;
  }

  private Failures() {}

  /** Loads a library, or throws an exception of this kind that says why {@code purpose} cannot. */
  static void require(Library library, Kind kind, String purpose) {
    try {
      library.require();
    } catch (LinkException e) {
      throw new RdmaException(kind, purpose + " needs " + missing(library, e.reason()));
    }
  }

  private static String missing(Library library, LinkException.Reason reason) {
    Module glue = Library.class.getModule();
    return switch (reason) {
      case PLATFORM ->
          "64-bit Linux, but this is %s on %s"
              .formatted(System.getProperty("os.name"), System.getProperty("os.arch"));
      case NATIVE_ACCESS ->
          "native access, which this JVM denies; start it with --enable-native-access="
              + (glue.isNamed() ? glue.getName() : "ALL-UNNAMED");
      case LIBRARY ->
          library.file()
              + ", which could not be loaded; install "
              + (library == Library.RDMA_CM
                  ? "librdmacm1 (Debian, Ubuntu) or librdmacm (Fedora, RHEL)"
                  : "libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (Fedora, RHEL)");
    };
  }

  /** Describes a failure to do {@code what}. */
  static RdmaException of(String what, ErrnoException e) {
    return of(what, e, "");
  }

  /** Describes a failure to do {@code what}; the details follow the error. */
  static RdmaException of(String what, ErrnoException e, String details) {
    return of(what, e, e.errno(), details);
  }

  /** Describes a failure whose likely cause is another errno than the one that the driver gave. */
  static RdmaException of(String what, ErrnoException e, int likelyErrno, String details) {
    String cure =
        switch (likelyErrno) {
          case ENOMEM ->
              ". The device is out of room, or its queues exceed the locked-memory limit ("
                  + lockedMemoryLimit()
                  + "): use fewer or shallower queues, or raise `ulimit -l`";
          case EMFILE, ENFILE -> ". Raise the limit on open files (`ulimit -n`)";
          default -> "";
        };
    return new RdmaException(
        kind(likelyErrno), "could not " + what + ": " + e.getMessage() + details + cure);
  }

  private static Kind kind(int errno) {
    return switch (errno) {
      case ENOMEM, EMFILE, ENFILE -> Kind.RESOURCES;
      case EPERM -> Kind.UNAVAILABLE;
      case EOPNOTSUPP, ENOSYS -> Kind.UNSUPPORTED;
      case ETIMEDOUT, ENETUNREACH, EHOSTUNREACH, EADDRINUSE, EADDRNOTAVAIL -> Kind.UNREACHABLE;
      default -> Kind.DEVICE;
    };
  }

  static RdmaException ofRegistration(String device, MemorySegment segment, ErrnoException e) {
    String failure =
        "could not register %d bytes with %s: %s"
            .formatted(segment.byteSize(), device, e.getMessage());
    return switch (e.errno()) {
      case ENOMEM, EPERM, EAGAIN ->
          new RdmaException(
              Kind.RESOURCES,
              failure
                  + ". Registered memory is locked, and this process's locked-memory limit is "
                  + lockedMemoryLimit()
                  + ". Register less, or raise the limit: `ulimit -l unlimited`, memlock in"
                  + " /etc/security/limits.conf, LimitMEMLOCK=infinity for a systemd service, or"
                  + " --ulimit memlock=-1 for a container");
      case EFAULT, EOPNOTSUPP ->
          new RdmaException(
              Kind.UNSUPPORTED,
              failure
                  + (segment.isReadOnly()
                      ? ". Linux may refuse to pin a read-only shared mapping: open the file for"
                          + " writing and map it with MapMode.PRIVATE or READ_WRITE, or copy it into"
                          + " allocated memory"
                      : ". Linux cannot pin these pages for writing, as with a shared mapping of a"
                          + " file on disk: map it with MapMode.PRIVATE, keep it on tmpfs, or copy"
                          + " it into allocated memory"));
      default -> new RdmaException(kind(e.errno()), failure);
    };
  }

  /** Describes what a post, poll or arm returned. Drivers differ in its sign. */
  static RdmaException ofDataPath(String device, String function, int result) {
    return new RdmaException(
        Kind.DEVICE,
        "%s refused %s: %s; the kernel's log (dmesg) may say why"
            .formatted(
                device, function, result == -1 ? "it gave -1" : Libc.describe(Math.abs(result))));
  }

  /**
   * Destroys an object that can reach memory. It throws on failure, since the caller must then not
   * reuse that memory.
   */
  static void destroy(AsyncEvents events, String what, Destructor destructor) {
    try {
      destructor.run();
    } catch (ErrnoException e) {
      // After a removal the kernel has destroyed everything, and gives EIO. A firmware error gives
      // EIO too, so it is ignored only if the device is known to be gone.
      if (e.errno() != EIO || !events.isGone()) {
        throw of(what, e);
      }
    }
  }

  /** Destroys an object that cannot reach memory. A failure is only a leak, so it is logged. */
  static void release(String what, Destructor destructor) {
    try {
      destructor.run();
    } catch (ErrnoException e) {
      // EIO most likely means that the device was removed, and the kernel has destroyed everything.
      if (e.errno() != EIO) {
        LOG.warn("{}", of(what, e).getMessage());
      }
    }
  }

  private static String lockedMemoryLimit() {
    OptionalLong limit = LockedMemory.limit();
    return limit.isPresent() ? limit.getAsLong() + " bytes" : "unlimited";
  }
}
