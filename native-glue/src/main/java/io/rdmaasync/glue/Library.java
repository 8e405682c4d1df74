package io.rdmaasync.glue;

import io.rdmaasync.glue.LinkException.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/** A C library, which is loaded on first demand and never unloaded. */
public enum Library {
  C("libc"),
  VERBS("libibverbs.so.1"),
  RDMA_CM("librdmacm.so.1");

  private final String file;

  @SuppressWarnings("ImmutableEnumChecker") // set once, on demand
  private volatile @Nullable SymbolLookup symbols;

  Library(String file) {
    this.file = file;
  }

  public String file() {
    return file;
  }

  /** Returns whether the program has enabled native access, on a system that the bindings suit. */
  public boolean isAllowed() {
    return isPlatformSupported() && Library.class.getModule().isNativeAccessEnabled();
  }

  private static boolean isPlatformSupported() {
    return System.getProperty("os.name").equals("Linux") && ValueLayout.ADDRESS.byteSize() == 8;
  }

  /** Loads the library, or says why it cannot be. Only then may its bindings be touched. */
  public void require() throws LinkException {
    if (symbols != null) {
      return;
    }
    if (!isPlatformSupported()) {
      throw new LinkException(Reason.PLATFORM);
    }
    try {
      // This restricted call makes a denial of native access show here, and not in a class's
      // initializer.
      var _ = MemorySegment.NULL.reinterpret(0);
      C.symbols = Linker.nativeLinker().defaultLookup();
      if (this != C) {
        symbols = SymbolLookup.libraryLookup(file, Arena.global());
      }
    } catch (IllegalCallerException e) {
      throw new LinkException(Reason.NATIVE_ACCESS);
    } catch (IllegalArgumentException | UnsupportedOperationException e) {
      throw new LinkException(Reason.LIBRARY);
    }
  }

  /** Looks a function up. Calling one that this release of the library lacks gives ENOSYS. */
  Function function(String name) {
    SymbolLookup loaded = symbols;
    if (loaded == null) {
      throw new IllegalStateException(file + " is used before require()");
    }
    return new Function(name, loaded.find(name).orElse(MemorySegment.NULL));
  }
}
