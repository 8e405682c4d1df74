package io.rdmaasync.internal.memory;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.provider.WorkChain;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The engine's {@link LocalMemory}. It has all that checking and posting need in its own fields.
 */
public abstract non-sealed class AbstractLocalMemory implements LocalMemory {
  public static final AbstractLocalMemory EMPTY = new Gather(List.of());

  public final Hold hold;
  public final long length;

  /** The slices that are not empty. */
  public final int slices;

  /**
   * Whether the CPU may copy the bytes while it posts them. That copy goes by address and checks no
   * key, so it is unsafe if their arena could be closed by then.
   */
  public final boolean mayGoInline;

  /** Null if there is no memory at all. */
  final @Nullable Domain domain;

  final boolean writable;

  AbstractLocalMemory(
      Hold hold,
      long length,
      int slices,
      @Nullable Domain domain,
      boolean writable,
      boolean mayGoInline) {
    this.hold = hold;
    this.length = length;
    this.slices = slices;
    this.domain = domain;
    this.writable = writable;
    this.mayGoInline = mayGoInline;
  }

  /** Returns a scatter/gather list. */
  public static LocalMemory gather(List<? extends MemorySlice> slices) {
    return slices.isEmpty() ? EMPTY : new Gather(slices.stream().map(Slice.class::cast).toList());
  }

  static AbstractLocalMemory of(LocalMemory memory) {
    return (AbstractLocalMemory) requireNonNull(memory, "memory");
  }

  /**
   * Returns memory that only carries a hold and a length, for an operation that adds its slices
   * itself.
   */
  public static AbstractLocalMemory holding(Hold hold, long length) {
    return new AbstractLocalMemory(hold, length, 0, null, false, false) {
      @Override
      public void addTo(WorkChain chain) {}
    };
  }

  /** Adds the slices to the chain's newest request. */
  public abstract void addTo(WorkChain chain);

  /** Fills the start of the memory, which must be long enough. The caller has a hold on it. */
  public void copyFrom(MemorySegment source) {
    throw new UnsupportedOperationException("this memory has no bytes of its own");
  }

  /** Returns whether each slice that is not empty has {@code REMOTE_WRITE}. */
  boolean peersMayWrite() {
    return slices == 0;
  }

  @Override
  public final long length() {
    return length;
  }

  private static final class Gather extends AbstractLocalMemory {
    private final Slice[] parts;

    Gather(List<Slice> parts) {
      super(
          parts.isEmpty() ? Hold.NOTHING : Hold.all(parts.stream().map(part -> part.hold).toList()),
          parts.stream().mapToLong(part -> part.length).sum(),
          parts.stream().mapToInt(part -> part.slices).sum(),
          commonDomain(parts),
          parts.stream().allMatch(part -> part.writable),
          parts.stream().allMatch(part -> part.mayGoInline));
      this.parts = parts.toArray(Slice[]::new);
    }

    private static @Nullable Domain commonDomain(List<Slice> parts) {
      if (parts.stream().map(part -> part.domain).distinct().count() > 1) {
        throw new IllegalArgumentException(
            "the slices of a scatter/gather list must all be of one protection domain");
      }
      return parts.isEmpty() ? null : parts.getFirst().domain;
    }

    @Override
    public void addTo(WorkChain chain) {
      for (Slice part : parts) {
        part.addTo(chain);
      }
    }

    @Override
    public void copyFrom(MemorySegment source) {
      long done = 0;
      for (Slice part : parts) {
        long bytes = Math.min(part.length, source.byteSize() - done);
        part.copyFrom(source.asSlice(done, bytes));
        done += bytes;
      }
    }

    @Override
    boolean peersMayWrite() {
      return Arrays.stream(parts).allMatch(Slice::peersMayWrite);
    }

    @Override
    public String toString() {
      return length + " bytes in " + slices + " slices";
    }
  }
}
