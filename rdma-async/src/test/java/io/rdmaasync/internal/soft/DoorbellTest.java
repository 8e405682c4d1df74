package io.rdmaasync.internal.soft;

import static io.rdmaasync.testing.Interleavings.check;
import static io.rdmaasync.testing.Interleavings.together;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jetbrains.lincheck.Lincheck;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * No wake-up is lost, in the interleavings that Lincheck finds. Lincheck itself makes every write
 * visible at once, which would hide a missing fence. So the rings here run on a model of memory
 * that can hold writes back, as a processor's store buffer does.
 */
@Tag("interleavings")
class DoorbellTest {
  private static final int INTERLEAVINGS = 300;

  /** When the peer sees a write. */
  enum Visible {
    AT_ONCE,
    AT_A_FENCE,
    /** As if the code had no fences. */
    AT_THE_END
  }

  /** The header and the small ring. It keeps words, and no payload. One thread writes it. */
  private static final class Model implements RingMemory {
    private final Visible visible;
    private final long[] words = new long[LARGE_START / Long.BYTES];
    private Write held;

    private record Write(int at, long value, Write earlier) {}

    Model(Visible visible) {
      this.visible = visible;
    }

    @Override
    public long get(int at) {
      return words[at / Long.BYTES];
    }

    @Override
    public void set(int at, long value) {
      held = new Write(at, value, held);
      if (visible == Visible.AT_ONCE) {
        drain();
      }
    }

    @Override
    public void fence() {
      if (visible == Visible.AT_A_FENCE) {
        drain();
      }
    }

    void drain() {
      apply(held);
      held = null;
    }

    private void apply(Write write) {
      if (write != null) {
        apply(write.earlier());
        words[write.at() / Long.BYTES] = write.value();
      }
    }

    @Override
    public void copyFrom(ByteBuffer source, int at, int bytes) {
      source.position(source.position() + bytes);
    }

    @Override
    public void copyTo(ByteBuffer target, int at, int bytes) {
      target.position(target.position() + bytes);
    }
  }

  /** One end, which does as a driver would. */
  private static final class End {
    final Model memory;
    final AtomicInteger bellsForPeer = new AtomicInteger();
    final Doorbell doorbell;
    final RingWriter writer;
    final RingReader reader;
    boolean asleep;

    End(Model own, Model peer) {
      memory = own;
      doorbell = new Doorbell(own, peer, bellsForPeer::incrementAndGet);
      writer = new RingWriter(own, peer, doorbell);
      reader = new RingReader(own, peer, doorbell);
    }

    void write(int bytes) {
      try {
        writer.write(ByteBuffer.allocate(bytes), ByteBuffer.allocate(0));
      } catch (ProtocolException e) {
        throw new AssertionError(e);
      }
    }

    void read(int bytes) {
      try {
        reader.read(ByteBuffer.allocate(bytes));
      } catch (ProtocolException e) {
        throw new AssertionError(e);
      }
    }

    void trySleep(boolean wantsRoom, BooleanSupplier ready) {
      doorbell.announceSleep(wantsRoom);
      asleep = !ready.getAsBoolean();
    }

    /** Returns whether it is awake, having taken the bells that have come. */
    boolean wakesFor(End peer) {
      if (peer.bellsForPeer.getAndSet(0) > 0) {
        asleep = false;
      }
      return !asleep;
    }
  }

  private record Link(End near, End far) {
    static Link of(Visible visible) {
      var first = new Model(visible);
      var second = new Model(visible);
      return new Link(new End(first, second), new End(second, first));
    }

    void settle() {
      near.memory.drain();
      far.memory.drain();
    }
  }

  /** Lincheck runs a class's initialiser in its first interleaving only, which confuses it. */
  @BeforeAll
  static void loadClasses() {
    Link link = Link.of(Visible.AT_ONCE);
    link.near().write(1);
    link.far().read(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"AT_ONCE", "AT_A_FENCE"})
  void aReaderNeverSleepsOnARecord(Visible visible) {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          Link link = Link.of(visible);
          End writer = link.near();
          End reader = link.far();
          together(
              () -> {
                writer.write(1);
                writer.write(1);
              },
              () -> {
                // The second sleep must get a bell of its own.
                for (int i = 0; i < 2 && reader.wakesFor(writer); i++) {
                  reader.doorbell.announceAwake();
                  reader.read(2);
                  reader.trySleep(false, reader.reader::hasRecord);
                }
              });
          link.settle();
          check(reader.wakesFor(writer) || !reader.reader.hasRecord());
        });
  }

  @ParameterizedTest
  @EnumSource(names = {"AT_ONCE", "AT_A_FENCE"})
  void aWriterNeverSleepsOnRoom(Visible visible) {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          Link link = Link.of(visible);
          End writer = link.near();
          End reader = link.far();
          writer.write(RingMemory.SMALL_BYTES);
          link.settle();
          check(!writer.writer.mayHaveRoom());
          together(
              () -> writer.trySleep(true, writer.writer::mayHaveRoom),
              () -> reader.read(RingMemory.SMALL_BYTES / 4));
          link.settle();
          check(writer.writer.mayHaveRoom() && writer.wakesFor(reader));
        });
  }

  @Test
  void theModelFindsTheWakeUpThatIsLostWithoutFences() {
    assertThatThrownBy(() -> aReaderNeverSleepsOnARecord(Visible.AT_THE_END))
        .hasStackTraceContaining("this interleaving breaks the rule");
    assertThatThrownBy(() -> aWriterNeverSleepsOnRoom(Visible.AT_THE_END))
        .hasStackTraceContaining("this interleaving breaks the rule");
  }
}
