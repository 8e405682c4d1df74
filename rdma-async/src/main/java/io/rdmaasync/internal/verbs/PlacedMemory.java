package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EINVAL;
import static io.rdmaasync.glue.LibcConstants.ENOMEM;
import static io.rdmaasync.glue.LibcConstants.EPERM;
import static io.rdmaasync.glue.LibcConstants.MADV_POPULATE_WRITE;
import static io.rdmaasync.glue.LibcConstants.MAP_ANONYMOUS;
import static io.rdmaasync.glue.LibcConstants.MAP_HUGETLB;
import static io.rdmaasync.glue.LibcConstants.MAP_PRIVATE;
import static io.rdmaasync.glue.LibcConstants.MPOL_BIND;
import static io.rdmaasync.glue.LibcConstants.PROT_READ;
import static io.rdmaasync.glue.LibcConstants.PROT_WRITE;

import io.rdmaasync.MemoryOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Library;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.internal.provider.Allocator;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Maps memory, which may be on huge pages or on a NUMA node. It needs Linux, but no RDMA library.
 */
public final class PlacedMemory implements Allocator {
  private static final int MAX_NODES = 1024;
  private static final long PAGE_BYTES = 4096;

  @Override
  public MemorySegment allocate(Arena arena, long bytes, MemoryOptions options) {
    Failures.require(Library.C, Kind.UNSUPPORTED, "memory on huge pages or on a NUMA node");
    long page = options.hugePages() ? hugePageBytes() : 1;
    long length = Math.ceilDiv(Math.max(1, bytes), page) * page;
    long address = map(length, page, options.hugePages());
    try {
      if (options.numaNode().isPresent()) {
        bind(address, length, options.numaNode().getAsInt());
        if (options.hugePages()) {
          populate(address, length, options.numaNode().getAsInt());
        }
      }
      return Memory.adopt(address, bytes, arena, () -> Libc.munmap(address, length));
    } catch (RuntimeException e) {
      Libc.munmap(address, length);
      throw e;
    }
  }

  /** The software device must also work on other systems, and without native access. */
  @Override
  public MemorySegment allocatePages(Arena arena, long bytes) {
    return Library.C.isAllowed()
        ? allocate(arena, bytes, MemoryOptions.defaults())
        : arena.allocate(bytes, PAGE_BYTES);
  }

  private static long map(long length, long page, boolean huge) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (huge ? MAP_HUGETLB : 0);
    try {
      return Libc.mmap(0, length, PROT_READ | PROT_WRITE, flags, -1, 0);
    } catch (ErrnoException e) {
      throw new RdmaException(
          e.errno() == ENOMEM ? Kind.RESOURCES : Kind.UNSUPPORTED,
          huge
              ? ("could not get %d huge pages of %d bytes, with %d free: %s. Reserve more with"
                      + " `sysctl vm.nr_hugepages=N`, or allocate without huge pages")
                  .formatted(length / page, page, memoryFigure("HugePages_Free"), e.getMessage())
              : "could not allocate " + length + " bytes: " + e.getMessage());
    }
  }

  private static void bind(long address, long length, int node) {
    try (var scratch = new Scratch()) {
      long mask = scratch.allocate(MAX_NODES / Byte.SIZE);
      Memory.setLong(mask + (long) (node / Long.SIZE) * Long.BYTES, 1L << (node % Long.SIZE));
      // The kernel reads one bit fewer than it is told.
      Libc.mbind(address, length, MPOL_BIND, mask, MAX_NODES + 1);
    } catch (ErrnoException e) {
      String cure =
          switch (e.errno()) {
            case EINVAL ->
                "Choose one of the nodes that have memory: "
                    + String.join(",", lines("/sys/devices/system/node/has_memory"));
            case EPERM -> "A container needs --cap-add SYS_NICE for that";
            default -> "This kernel may lack NUMA support; allocate without a node";
          };
      throw new RdmaException(
          Kind.UNSUPPORTED,
          "could not bind memory to NUMA node %d: %s. %s".formatted(node, e.getMessage(), cure));
    }
  }

  /** Huge pages are reserved across nodes, so a node that has too few would give SIGBUS later. */
  private static void populate(long address, long length, int node) {
    try {
      Libc.madvise(address, length, MADV_POPULATE_WRITE);
    } catch (ErrnoException e) {
      throw e.errno() == EINVAL
          ? new RdmaException(
              Kind.UNSUPPORTED, "huge pages on a chosen NUMA node need Linux 5.14 or later")
          : new RdmaException(
              Kind.RESOURCES,
              ("NUMA node %d has no %d bytes of free huge pages; reserve more under"
                      + " /sys/devices/system/node/node%d/hugepages")
                  .formatted(node, length, node));
    }
  }

  private static long hugePageBytes() {
    long bytes = memoryFigure("Hugepagesize") * 1024;
    if (bytes == 0) {
      throw new RdmaException(
          Kind.UNSUPPORTED, "this kernel has no huge pages; allocate without them");
    }
    return bytes;
  }

  private static long memoryFigure(String name) {
    return lines("/proc/meminfo").stream()
        .filter(line -> line.startsWith(name + ":"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  private static List<String> lines(String file) {
    try {
      return Files.readAllLines(Path.of(file));
    } catch (IOException e) {
      return List.of();
    }
  }
}
