package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.ChannelFrame.HEADER_BYTES;
import static io.rdmaasync.internal.frames.StreamState.CONTROL_FRAMES;
import static io.rdmaasync.internal.frames.StreamState.CONTROL_FRAME_BYTES;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Copies writes into send buffers, and posts those as the peer has room. A write joins the newest
 * frame for as long as that waits, so small writes share frames when room is short.
 */
final class StreamWriter {

  private final class Frame extends OutgoingFrame {
    final ByteBuffer view = bytes.asByteBuffer();
    final boolean forData;

    Frame(MemorySlice buffer, boolean forData) {
      super(buffer);
      this.forData = forData;
    }

    @Override
    public void onOutcome(@Nullable Object failure, Finisher finisher) {
      completed(this, failure, finisher);
    }

    @Override
    public void onError(RdmaException cause) {
      state.fail(cause);
    }
  }

  private final CreditStream stream;
  private final StreamState state;
  private final ArrayDeque<Frame> freeForData;
  private final ArrayDeque<Frame> freeForControl = new ArrayDeque<>(CONTROL_FRAMES);

  /** The frames that hold data and are not posted, oldest first. */
  private final ArrayDeque<Frame> waiting;

  /** The newest of them, while the writing thread copies into it outside the lock. */
  private @Nullable Frame filling;

  /** The bytes that follow those of the frames. A write gets no frame while there are any. */
  private final StreamTail tail = new StreamTail();

  /** Whether only a part of the latest write was taken. */
  private boolean midWrite;

  private boolean lostBytes;
  private boolean outputShutDown;
  private long bytesWritten;
  private long bytesPosted;
  private long bytesSent;

  StreamWriter(CreditStream stream, StreamState state) {
    this.stream = stream;
    this.state = state;
    StreamState.Buffers data = state.sends;
    freeForData = new ArrayDeque<>(data.count());
    waiting = new ArrayDeque<>(data.count());
    state
        .sendBuffers(0, data.count(), data.frameBytes())
        .forEach(buffer -> freeForData.add(new Frame(buffer, true)));
    state
        .sendBuffers(data.bytes(), CONTROL_FRAMES, CONTROL_FRAME_BYTES)
        .forEach(buffer -> freeForControl.add(new Frame(buffer, false)));
  }

  /** Copies from the buffers with indexes from {@code first} up to {@code end}. */
  long write(ByteBuffer[] sources, int first, int end) throws IOException {
    if (!state.messages.hold(state.memory)) {
      try (var _ = state.lock.hold()) {
        throw refusal();
      }
    }
    try {
      return copy(sources, first, end);
    } finally {
      state.messages.release(state.memory);
    }
  }

  private long copy(ByteBuffer[] sources, int first, int end) throws IOException {
    long total = 0;
    for (int next = skipEmpty(sources, first, end); next < end; ) {
      Frame frame;
      int capacity;
      try (var _ = state.lock.hold()) {
        if (refuses() && total == 0) {
          throw refusal();
        }
        capacity = frameCapacity();
        frame = refuses() || !tail.isEmpty() ? null : frameWithRoom(capacity);
        if (frame == null) {
          stream.readiness.noteShortWrite();
          return total;
        }
        filling = frame;
      }
      int length = frame.length;
      try {
        for (; next < end && length < capacity; next = skipEmpty(sources, next, end)) {
          ByteBuffer source = sources[next];
          int count = Math.min(source.remaining(), capacity - length);
          frame.view.put(length, source, source.position(), count);
          source.position(source.position() + count);
          length += count;
        }
      } finally {
        total += commit(frame, length, next < end);
      }
    }
    return total;
  }

  /** Has the source read into frames, until it leaves one short or there is no frame. */
  long writeFrom(ReadableByteChannel source) throws IOException {
    if (!state.messages.hold(state.memory)) {
      try (var _ = state.lock.hold()) {
        throw refusal();
      }
    }
    try {
      long total = 0;
      for (boolean more = true; more; ) {
        Frame frame;
        int capacity;
        try (var _ = state.lock.hold()) {
          if (refuses() && total == 0) {
            throw refusal();
          }
          capacity = frameCapacity();
          frame = refuses() || !tail.isEmpty() ? null : frameWithRoom(capacity);
          if (frame == null) {
            stream.readiness.noteShortWrite();
            break;
          }
          filling = frame;
        }
        ByteBuffer room = frame.view.slice(frame.length, capacity - frame.length);
        try {
          source.read(room);
          more = !room.hasRemaining();
        } finally {
          total += commit(frame, frame.length + room.position(), false);
        }
      }
      return total;
    } finally {
      state.messages.release(state.memory);
    }
  }

  private static int skipEmpty(ByteBuffer[] sources, int from, int end) {
    int index = from;
    while (index < end && !sources[index].hasRemaining()) {
      index++;
    }
    return index;
  }

  private int commit(Frame frame, int length, boolean hasMore) {
    try (var _ = state.lock.hold()) {
      int added = length - frame.length;
      frame.length = length;
      bytesWritten += added;
      midWrite = added > 0 ? hasMore : midWrite;
      filling = null;
      if (frame.isEmpty()) {
        freeForData.push(waiting.removeLast()); // the copy threw, as the caller's memory was closed
      }
      postFrames();
      return added;
    }
  }

  /** Takes the rest of a write for which there is no frame, as far as the tail's limits allow. */
  void addToTail(ByteBuffer source) throws IOException {
    while (source.hasRemaining()) {
      try (var _ = state.lock.hold()) {
        if (refuses()) {
          throw refusal();
        }
        int added = tail.addPiece(source);
        if (added == 0) {
          return;
        }
        bytesWritten += added;
        midWrite = source.hasRemaining();
        stream.readiness.noteWriteFinished();
        postFrames();
      }
    }
  }

  // The methods below need the lock. Only completed takes it by itself.

  private int frameCapacity() {
    Credits credits = state.credits;
    return credits == null
        ? StreamState.MIN_FRAME_BYTES
        : Math.min(state.sends.frameBytes(), credits.peer.frameBytes());
  }

  private @Nullable Frame frameWithRoom(int capacity) {
    Frame frame = waiting.peekLast();
    if (frame != null && frame.length < capacity) {
      return frame;
    }
    frame = freeForData.poll();
    if (frame != null) {
      frame.clear();
      waiting.add(frame);
    }
    return frame;
  }

  private void refillFromTail() {
    int capacity = frameCapacity();
    Frame frame;
    for (ByteBuffer piece;
        (piece = tail.next()) != null && (frame = frameWithRoom(capacity)) != null; ) {
      int count = Math.min(piece.remaining(), capacity - frame.length);
      frame.view.put(frame.length, piece, piece.position(), count);
      piece.position(piece.position() + count);
      frame.length += count;
    }
  }

  boolean hasTail() {
    return !tail.isEmpty();
  }

  void dropTail() {
    tail.clear();
  }

  boolean refuses() {
    return outputShutDown || state.leaving || state.lastArrived || state.endCause != null;
  }

  SocketException refusal() {
    if (state.closed) {
      return state.failure("Stream closed");
    }
    if (state.lastArrived) {
      return state.failure("Broken pipe: the peer has closed the stream");
    }
    return outputShutDown && state.endCause == null
        ? state.failure("The stream's output is shut down")
        : state.failure();
  }

  /**
   * Returns whether a writer that had to wait can go on. It does so once a whole buffer is free,
   * since each wake-up may cost more than filling one.
   */
  boolean isReady() {
    return refuses() || (!freeForData.isEmpty() && tail.isEmpty());
  }

  /** Takes no more writes. Call {@link #postFrames} next. */
  void shutDown() {
    // A stream that its device's close found open ends with a reset, whatever its user then does.
    outputShutDown |= !state.leaving;
  }

  void noteLoss() {
    lostBytes = true;
  }

  /** Returns whether the peer would miss nothing if the stream ended with the posted frames. */
  boolean isWhole() {
    return !lostBytes && !midWrite && bytesWaiting() == 0 && !stream.readiness.hasWaitingWriter();
  }

  /** Returns whether so many bytes are posted, and the end too if the output is shut down. */
  boolean hasPosted(long bytes) {
    return bytesPosted >= bytes && (!outputShutDown || state.endPosted);
  }

  boolean isShutDown() {
    return outputShutDown;
  }

  long bytesWritten() {
    return bytesWritten;
  }

  long bytesWaiting() {
    return bytesWritten - bytesPosted;
  }

  long bytesPosted() {
    return bytesPosted;
  }

  /** Returns whether the device has reported success for every byte that was written. */
  boolean hasSentAll() {
    return bytesSent == bytesWritten;
  }

  boolean hasDataInFlight() {
    return freeForData.size() + waiting.size() < state.sends.count();
  }

  /** Posts all that may go now, or breaks the link. */
  void postFrames() {
    try {
      if (state.maySend()) {
        postWhatIsDue();
      }
    } catch (RuntimeException | Error e) {
      state.fail(Shortage.explain(e));
    }
  }

  private void postWhatIsDue() {
    Credits credits = state.credits;
    if (!state.hasGreeted()) {
      Frame frame = freeForControl.element();

      if (!state.fillGreetingIfDue(frame, outputShutDown || !waiting.isEmpty())) {
        return;
      }
      freeForControl.pop().post(state);
    }
    if (credits != null) {
      if (!tail.isEmpty()) {
        refillFromTail();
      }
      postData(credits);
      postControl(credits);
    }
  }

  private void postData(Credits credits) {
    for (Frame frame; (frame = waiting.peek()) != null && mayPost(frame, credits); ) {
      credits.spendWindow(credits.peer.frameBytes());
      credits.sendFrame(frame);
      bytesPosted += frame.length - HEADER_BYTES;
      waiting.remove().post(state);
    }
  }

  /**
   * Returns whether the oldest waiting frame goes now. A frame takes a whole buffer at each end,
   * however short it is. So the newest one waits for more bytes while this end has no free buffer,
   * or while half of the peer's window is spent. The first wait ends with a completion. The second
   * ends with an update, which the peer sends at the latest when it has read a quarter.
   */
  @SuppressWarnings("ReferenceEquality") // the very same frame
  private boolean mayPost(Frame frame, Credits credits) {
    if (frame == filling || state.lastArrived || credits.window() <= 0 || !credits.maySendFrame()) {
      return false;
    }
    boolean mayGrow =
        waiting.size() == 1
            && !outputShutDown
            && !stream.flush.isPending()
            && frame.length < frameCapacity();
    return !mayGrow
        || (!freeForData.isEmpty() && 2 * credits.window() > credits.peer.windowBytes());
  }

  private void postControl(Credits credits) {
    Frame frame = freeForControl.peek();
    if (frame == null) {
      return;
    }
    boolean drained = outputShutDown && waiting.isEmpty() && tail.isEmpty();
    boolean cut = lostBytes || midWrite;
    frame.clear();
    if (!state.fillLastIfDue(frame, state.closed && drained && (!cut || state.endPosted))) {
      boolean endIsDue = drained && !state.endPosted;
      if (!(endIsDue
              || credits.isUpdateDue()
              || state.progress.isFrameDue()
              || stream.flush.isFrameDue())
          || !credits.maySendFrame()) {
        return;
      }
      if (endIsDue) {
        state.endPosted = true;
        frame.flags = ChannelFrame.END | (cut ? ChannelFrame.CUT : 0);
      }
      state.progress.addTo(frame);
      stream.flush.addTo(frame);
      credits.sendFrame(frame);
    }
    freeForControl.pop().post(state);
  }

  private void completed(Frame frame, @Nullable Object failure, Finisher finisher) {
    boolean mayUnblock;
    try (var _ = state.lock.hold()) {
      mayUnblock =
          frame.forData
              ? !waiting.isEmpty() || freeForData.isEmpty() || !tail.isEmpty() || state.closed
              : freeForControl.isEmpty() || state.closed;
      if (frame.forData) {
        bytesSent += failure == null ? frame.length - HEADER_BYTES : 0;
        freeForData.push(frame);
      } else {
        freeForControl.push(frame);
      }
      state.noteSent(frame, failure);
    }
    if (mayUnblock) {
      stream.advance(finisher);
    }
  }
}
