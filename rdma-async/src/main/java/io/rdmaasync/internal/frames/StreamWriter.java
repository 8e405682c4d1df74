package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.ChannelFrame.HEADER_BYTES;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Queues written bytes, and posts them as the peer has room. Bulk data is written straight into
 * borrowed buffers of the size that the peer posts, which then go as they are. Other bytes are
 * copied again, as many as the next frame has room for.
 */
final class StreamWriter {

  private final class Frame extends OutgoingFrame {
    int dataBytes;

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
  private final ArrayDeque<Frame> free = new ArrayDeque<>(Greeting.MAX_RECEIVES);

  /** The bytes that are not posted. */
  private final ByteQueue waiting;

  /** The bytes that follow those. A write gets no room while there are any. */
  private final StreamTail tail = new StreamTail();

  /** Whether only a part of the latest write was taken. */
  private boolean midWrite;

  /** Whether a frame may have been due when none was free, or no buffer for it. */
  private boolean starved;

  /** Whether a write has found nothing to borrow since a frame of data last completed. */
  private boolean foundNoBuffer;

  /** The share of the pool at the latest write. It must not change between two looks for room. */
  private long share;

  private boolean lostBytes;
  private boolean outputShutDown;
  private long bytesWritten;
  private long bytesPosted;
  private long bytesSent;
  private int bytesInFlight;

  StreamWriter(CreditStream stream, StreamState state) {
    this.stream = stream;
    this.state = state;
    waiting = new ByteQueue(state.buffers);
    for (int i = 0; i < Greeting.MAX_RECEIVES; i++) {
      free.add(new Frame());
    }
  }

  /** Copies from the buffers with indexes from {@code first} up to {@code end}. */
  long write(ByteBuffer[] sources, int first, int end) throws IOException {
    long offered = 0;
    for (int i = first; i < end; i++) {
      offered += sources[i].remaining();
    }
    long total = 0;
    for (int next = skipEmpty(sources, first, end); next < end; ) {
      ByteBuffer room = reserve(offered - total, total == 0);
      if (room == null) {
        break;
      }
      try {
        for (; next < end && room.hasRemaining(); next = skipEmpty(sources, next, end)) {
          ByteBuffer source = sources[next];
          int count = Math.min(source.remaining(), room.remaining());
          room.put(room.position(), source, source.position(), count);
          room.position(room.position() + count);
          source.position(source.position() + count);
        }
      } finally {
        total += commit(room.position(), next < end);
      }
    }
    return total;
  }

  /** Has the source read into the queue, until it leaves a buffer short or there is no room. */
  long writeFrom(ReadableByteChannel source) throws IOException {
    long total = 0;
    for (boolean more = true; more; ) {
      ByteBuffer room = reserve(FrameSize.dataBytes(FrameSize.LARGEST), total == 0);
      if (room == null) {
        break;
      }
      try {
        source.read(room);
        more = !room.hasRemaining();
      } finally {
        total += commit(room.position(), false);
      }
    }
    return total;
  }

  private static int skipEmpty(ByteBuffer[] sources, int from, int end) {
    int index = from;
    while (index < end && !sources[index].hasRemaining()) {
      index++;
    }
    return index;
  }

  /**
   * Returns room to copy into outside the lock, which {@link #commit} must follow, or null if there
   * is none.
   *
   * @param offered how many bytes the write has left
   * @param mayThrow whether the write has taken nothing yet, and so can still fail
   */
  private @Nullable ByteBuffer reserve(long offered, boolean mayThrow) throws IOException {
    try (var _ = state.lock.hold()) {
      if (refuses() && mayThrow) {
        throw refusal();
      }
      share = state.buffers.shareForSending();
      FrameBuffer buffer = refuses() || !tail.isEmpty() ? null : bufferWithRoom(offered);
      if (buffer == null) {
        stream.readiness.noteShortWrite();
        return null;
      }
      ByteBuffer room = buffer.view.slice(buffer.end, roomIn(buffer));
      if (waiting.beginCopy(buffer)) {
        return room;
      }
      if (mayThrow) {
        throw refusal();
      }
      stream.readiness.noteShortWrite();
      return null;
    }
  }

  private int commit(int added, boolean hasMore) {
    try (var _ = state.lock.hold()) {
      if (waiting.endCopy()) {
        waiting.extend(added);
      }
      bytesWritten += added;
      midWrite = added > 0 ? hasMore : midWrite;
      postFrames();
      return added;
    }
  }

  /** Takes the rest of a write for which there is no room, as far as the tail's limits allow. */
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

  private int roomInBound() {
    int bound = Math.clamp(share, state.unsent.least(), state.unsent.most());
    return bound - waiting.bytes() - bytesInFlight;
  }

  private int roomIn(FrameBuffer buffer) {
    return Math.min(buffer.room(), roomInBound());
  }

  /**
   * Returns the newest buffer of the queue, which may be a new one, or null if the queue is full.
   */
  private @Nullable FrameBuffer bufferWithRoom(long offered) {
    if (roomInBound() <= 0) {
      return null;
    }
    long backlog = waiting.bytes() + offered;
    FrameBuffer newest = waiting.lastWithRoom(1);
    Credits credits = state.credits;
    if (credits != null && backlog > FrameSize.dataBytes(FrameSize.OWN)) {
      credits.noteDemand(backlog);
      if (newest != null && newest.isBorrowed()) {
        return newest;
      }
      FrameBuffer borrowed =
          state.buffers.borrow(Math.min(credits.newestSize(), state.buffers.largestSend()));
      if (borrowed != null) {
        return waiting.add(borrowed, HEADER_BYTES);
      }
    }
    if (waiting.bytes() >= state.unsent.least()) {
      foundNoBuffer = true;
      return null;
    }
    return newest != null ? newest : waiting.addOnHeap(backlog);
  }

  private void refillFromTail() {
    FrameBuffer buffer;
    for (ByteBuffer piece;
        (piece = tail.next()) != null && (buffer = bufferWithRoom(piece.remaining())) != null; ) {
      int count = Math.min(piece.remaining(), roomIn(buffer));
      waiting.append(piece, piece.position(), count);
      piece.position(piece.position() + count);
    }
  }

  boolean hasTail() {
    return !tail.isEmpty();
  }

  /** Drops what is not posted, once the queue pair has ended. */
  void dropUnsent() {
    tail.clear();
    waiting.clear();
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

  /** Returns whether a writer that had to wait can go on. */
  boolean isReady() {
    return refuses()
        || (tail.isEmpty()
            && roomInBound() > 0
            && (!foundNoBuffer || waiting.bytes() < state.unsent.least()));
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
    return bytesInFlight > 0;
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
    if (!state.hasGreeted()) {
      postGreeting();
    }
    Credits credits = state.credits;
    if (credits == null || !state.hasGreeted()) {
      return;
    }
    do {
      if (!tail.isEmpty()) {
        refillFromTail();
      }
    } while (state.maySend() && (postData(credits) || postControl(credits)));
    if (waiting.isEmpty() && !waiting.hasCopyUnderWay()) {
      waiting.clear(); // a write that had nothing to copy has left an empty buffer
    }
  }

  private void postGreeting() {
    Frame frame = beginFrame(FrameSize.OWN);
    if (frame != null && state.fillGreetingIfDue(frame, outputShutDown || !waiting.isEmpty())) {
      post(frame, 0);
    } else if (frame != null) {
      frame.end(state.buffers);
    }
  }

  /** Returns an empty frame with a buffer of this size or the link's own, if there is one. */
  private @Nullable Frame beginFrame(int size) {
    FrameBuffer buffer = free.isEmpty() ? null : state.buffers.takeForSending(size);
    if (buffer == null) {
      starved = true;
      return null;
    }
    free.element().begin(buffer);
    return free.element();
  }

  private void post(Frame frame, int dataBytes) {
    frame.dataBytes = dataBytes;
    bytesPosted += dataBytes;
    bytesInFlight += dataBytes;
    free.pop().post(state);
  }

  /** Posts a frame of data if one may go, and returns whether it did. */
  private boolean postData(Credits credits) {
    if (waiting.isEmpty()
        || waiting.isInUse(waiting.first())
        || state.lastArrived
        || credits.window() <= 0
        || !credits.maySendFrame()) {
      return false;
    }
    credits.noteDemand(waiting.bytes());
    Frame frame;
    if (!free.isEmpty() && canGoAsItIs(waiting.first(), credits)) {
      FrameBuffer buffer = waiting.removeFirst();
      frame = free.element();
      frame.begin(buffer);
      frame.length = buffer.end;
    } else {
      frame = beginFrame(Math.min(credits.nextSize(), FrameSize.toHold(waiting.bytes())));
      if (frame == null) {
        return false;
      }
      fill(frame, credits);
    }
    credits.spendWindow(frame.length - HEADER_BYTES);
    credits.sendFrame(frame);
    post(frame, frame.length - HEADER_BYTES);
    return true;
  }

  private static boolean canGoAsItIs(FrameBuffer buffer, Credits credits) {
    return buffer.isBorrowed()
        && buffer.start == HEADER_BYTES
        && buffer.end <= credits.nextFrameBytes();
  }

  /** Copies the oldest bytes into the frame, up to a buffer that need not be copied. */
  private void fill(Frame frame, Credits credits) {
    int capacity = (int) Math.min(frame.bytes().byteSize(), credits.nextFrameBytes());
    if (waiting.bytes() > capacity - HEADER_BYTES) {
      // Blocks of a power of two then arrive whole, as small ones do on a socket.
      capacity = HEADER_BYTES + Integer.highestOneBit(capacity - HEADER_BYTES);
    }
    FrameBuffer oldest = waiting.first();
    do {
      int count = Math.min(oldest.length(), capacity - frame.length);
      MemorySegment.copy(oldest.bytes, oldest.start, frame.bytes(), frame.length, count);
      frame.length += count;
      waiting.consume(count);
      if (frame.length >= capacity || waiting.isEmpty()) {
        return;
      }
      oldest = waiting.first();
    } while (!waiting.isInUse(oldest) && !canGoAsItIs(oldest, credits));
  }

  /** Posts a frame without data if one is due, and returns whether it did. */
  private boolean postControl(Credits credits) {
    boolean drained =
        outputShutDown && waiting.isEmpty() && !waiting.hasCopyUnderWay() && tail.isEmpty();
    boolean cut = lostBytes || midWrite;
    boolean finished = state.closed && drained && (!cut || state.endPosted);
    boolean endIsDue = drained && !state.endPosted;
    boolean isDue =
        state.lastArrived
            || finished
            || (credits.maySendFrame()
                && (endIsDue
                    || credits.isUpdateDue()
                    || state.progress.isFrameDue()
                    || stream.flush.isFrameDue()));
    Frame frame = isDue ? beginFrame(FrameSize.OWN) : null;
    if (frame == null) {
      return false;
    }
    if (!state.fillLastIfDue(frame, finished)) {
      if (endIsDue) {
        state.endPosted = true;
        frame.flags = ChannelFrame.END | (cut ? ChannelFrame.CUT : 0);
      }
      state.progress.addTo(frame);
      stream.flush.addTo(frame);
      credits.sendFrame(frame);
    }
    post(frame, 0);
    return true;
  }

  private void completed(Frame frame, @Nullable Object failure, Finisher finisher) {
    boolean mayUnblock;
    try (var _ = state.lock.hold()) {
      boolean dataWaits = !waiting.isEmpty() || !isReady() || stream.readiness.hasWaitingWriter();
      mayUnblock = starved || state.closed || (frame.dataBytes > 0 && dataWaits);
      starved = false;
      foundNoBuffer &= frame.dataBytes == 0;
      bytesInFlight -= frame.dataBytes;
      bytesSent += failure == null ? frame.dataBytes : 0;
      frame.end(state.buffers);
      free.push(frame);
      state.noteSent(frame, failure);
    }
    if (mayUnblock) {
      stream.advance(finisher);
    }
  }
}
