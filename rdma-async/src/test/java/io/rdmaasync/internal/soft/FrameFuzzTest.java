package io.rdmaasync.internal.soft;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.testing.Fuzz;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Feeds a link's two halves whatever a peer might send, in pieces of any size, while requests of
 * every kind are in flight.
 */
public class FrameFuzzTest {
  // Keys are random and addresses vary, so the input names them by these stand-ins.
  private static final int KEY = 0x4b4b4b4b;
  private static final int ADDRESS = 0x41414141;

  private static final int WINDOW = 20_000;
  private static final int RECEIVES = 3;
  private static final Node NODE = new Node(Node.Way.TCP);
  private static final MemorySegment MEMORY = Arena.ofAuto().allocate(3 * WINDOW, 8);
  private static final MemorySegment ZEROS = MemorySegment.ofArray(new byte[WINDOW]);
  private static final List<Opcode> OWN =
      List.of(Opcode.SEND, Opcode.WRITE, Opcode.FETCH_AND_ADD, Opcode.READ, Opcode.READ);

  @Test
  void noInputEscapesItsRegionOrLosesACompletion(@TempDir Path scratch) throws Exception {
    var seeds = new ArrayList<byte[]>();
    for (Opcode opcode : Opcode.values()) {
      for (int length : new int[] {8, 9000}) {
        var request = new WorkRequest();
        request.opcode = opcode;
        request.length = length;
        request.remoteKey = KEY;
        request.remoteAddress = (long) ADDRESS << 32;
        int payload = opcode.fills() ? 0 : length;
        ByteBuffer out = ByteBuffer.allocate(payload + 100).put((byte) 200).put((byte) 1);
        LinkFrame.putCommon(out, LinkFrame.typeOf(opcode), payload, 0, 1);
        LinkFrame.putRequest(out, request);
        seeds.add(Arrays.copyOf(out.array(), out.position() + payload));
      }
    }
    ByteBuffer answers = ByteBuffer.allocate(66).put((byte) 2).put((byte) 200);
    LinkFrame.putCommon(answers, LinkFrame.COUNTS, 0, 0, 1);
    LinkFrame.putCommon(answers, LinkFrame.COUNTS, 0, 0, 1);
    LinkFrame.putCommon(answers, LinkFrame.ATOMIC_REPLY, 0, 2, 1);
    LinkFrame.putCommon(answers.putLong(5), LinkFrame.READ_REPLY, 8, 3, 1);
    seeds.add(answers.array());
    Fuzz.run(FrameFuzzTest.class, seeds, scratch);
  }

  /** The first two bytes say how much the socket gives and takes at once. */
  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    if (input.length < 2) {
      return;
    }
    if (input.length >= LinkHello.BYTES) {
      LinkHello greeting = LinkHello.decode(ByteBuffer.wrap(input));
      check(greeting == null || greeting.encode().remaining() == LinkHello.BYTES, "greeting");
    }
    var window = NODE.register(MEMORY.asSlice(WINDOW, WINDOW), Access.values());
    var pair = (ReliablePair) NODE.pair();
    for (int i = 0; i < RECEIVES; i++) {
      Node.receive(pair.receives(), i, window.slice(0, 5), window.slice(100, WINDOW - 100));
    }
    for (int i = 0; i < OWN.size(); i++) {
      Opcode opcode = OWN.get(i);
      Node.post(pair, RECEIVES + i, opcode, window, window.slice(0, i % 2 == 0 ? 8 : WINDOW));
    }
    converse(pair, new Script(withRealKeys(input, window)));
    NODE.close(pair);
    window.region().close();

    var seen = new HashSet<Long>();
    var polled = new Completions();
    int count = NODE.cq.poll(polled);
    for (int i = 0; i < count; i++) {
      seen.add(polled.id[i]);
    }
    check(count == RECEIVES + OWN.size() && seen.size() == count, "one completion each");
    check(MEMORY.asSlice(0, WINDOW).mismatch(ZEROS) < 0, "bytes before the region");
    check(MEMORY.asSlice(2 * WINDOW).mismatch(ZEROS) < 0, "bytes after the region");
  }

  private static void converse(ReliablePair pair, Wire wire) throws IOException {
    StagingBuffer.Pool pool = pair.domain.device.staging;
    var writer = new LinkFrameWriter(pool);
    var own = new OwnRequests(pair, writer, 16, true, () -> {});
    var peer = new PeerRequests(pair, writer);
    var reader = new LinkFrameReader(pool, own, peer);
    try {
      while (true) {
        peer.count();
        own.issue(Long.MAX_VALUE);
        peer.answer();
        writer.flush(wire);
        reader.read(wire);
      }
    } catch (LinkFailure e) {
      peer.putFinalFrames(writer.unwritten(PeerRequests.FINAL_FRAMES_BYTES), e.remoteStatus);
    } catch (ProtocolException | EOFException e) {
      // The link would end.
    } finally {
      writer.discard();
    }
  }

  private static ByteBuffer withRealKeys(byte[] input, Node.Memory window) {
    ByteBuffer bytes = ByteBuffer.wrap(input.clone());
    for (int at = 2; at + 12 <= input.length; at++) {
      if (input[at] == (byte) ADDRESS
          && bytes.getInt(at) == ADDRESS
          && bytes.getInt(at + 8) == KEY) {
        bytes.putLong(at, window.bytes().address() + bytes.getInt(at + 4));
        bytes.putInt(at + 8, window.region().remoteKey());
      }
    }
    return bytes;
  }

  private static void check(boolean holds, String what) {
    if (!holds) {
      throw new AssertionError(what);
    }
  }

  private static final class Script implements Wire {
    private final ByteBuffer input;
    private final int gives;
    private final int takes;

    Script(ByteBuffer input) {
      this.input = input;
      gives = 1 + (int) Math.pow(Byte.toUnsignedInt(input.get()), 2);
      takes = (int) Math.pow(Byte.toUnsignedInt(input.get()), 2);
    }

    @Override
    public long read(ByteBuffer first, ByteBuffer second) {
      if (!input.hasRemaining()) {
        return -1;
      }
      int done = 0;
      for (ByteBuffer part : List.of(first, second)) {
        int bytes = Math.min(gives - done, Math.min(part.remaining(), input.remaining()));
        part.put(input.slice(input.position(), bytes));
        input.position(input.position() + bytes);
        done += bytes;
      }
      return done;
    }

    @Override
    public long write(ByteBuffer first, ByteBuffer second) {
      int done = 0;
      for (ByteBuffer part : List.of(first, second)) {
        int bytes = Math.min(takes - done, part.remaining());
        part.position(part.position() + bytes);
        done += bytes;
      }
      return done;
    }
  }
}
