package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.runtime.SpinLock;
import org.jspecify.annotations.Nullable;

/**
 * Stands before an iWARP send queue, and holds a send back until the peer has a receive for it.
 *
 * <p>It does what an InfiniBand or RoCE device does by retrying. To the work queue a request that
 * waits here is posted, and all later ones wait behind it. So order, batches, cancelling, counters
 * and shutdown are the same on every device.
 */
final class SendGate implements SendChain {
  /** A request as it was staged. */
  private static final class Request {
    final long[] addresses;
    final int[] lengths;
    final int[] localKeys;
    int slices;
    long id;
    Opcode opcode = Opcode.SEND;
    int flags;
    int immediate;
    long remoteAddress;
    int remoteKey;
    long addOrExpected;
    long replacement;

    Request(int maxSlices) {
      addresses = new long[maxSlices];
      lengths = new int[maxSlices];
      localKeys = new int[maxSlices];
    }

    void addTo(SendChain chain) {
      chain.add(id, opcode, flags, immediate);
      if (opcode.isAtomic()) {
        chain.atomic(remoteAddress, remoteKey, addOrExpected, replacement);
      } else if (!opcode.isSend()) {
        chain.remote(remoteAddress, remoteKey);
      }
      for (int i = 0; i < slices; i++) {
        chain.slice(addresses[i], lengths[i], localKeys[i]);
      }
    }
  }

  private final SendChain device;
  private final int maxSlices;

  /** A ring as deep as the queue, so a request has completed before its place is used again. */
  private final @Nullable Request[] ring;

  private volatile Runnable onWaiting = () -> {};

  // Only the queue's poster uses these. Like all counts here, they run from the connection's start.
  private long staged;
  private long stagedSends;

  /** Guards the device's chain, and changes to the fields below. */
  private final SpinLock lock = new SpinLock();

  private long posted;
  private long passed;
  private long passedSends;
  private boolean stopped;
  private volatile long wanted;
  private volatile long allowed;

  SendGate(SendChain device, int depth, int maxSlices) {
    this.device = device;
    this.maxSlices = maxSlices;
    this.ring = new Request[depth];
  }

  /** Sets what runs, on the poster, after a post that has left a send waiting. */
  void onWaiting(Runnable action) {
    onWaiting = action;
  }

  /** Returns how many of the peer's receives all requests so far need. */
  long wanted() {
    return wanted;
  }

  /** Returns how many receives the peer has promised so far. */
  long allowed() {
    return allowed;
  }

  @Override
  public void add(long id, Opcode opcode, int flags, int immediate) {
    int place = (int) (staged++ % ring.length);
    Request request = ring[place];
    if (request == null) {
      request = new Request(maxSlices);
      ring[place] = request;
    }
    request.id = id;
    request.opcode = opcode;
    request.flags = flags;
    request.immediate = immediate;
    request.slices = 0;
    stagedSends += takesReceive(opcode) ? 1 : 0;
  }

  private static boolean takesReceive(Opcode opcode) {
    return opcode.isSend() || opcode.hasImmediate();
  }

  @Override
  public void slice(long address, int length, int localKey) {
    Request request = request(staged - 1);
    request.addresses[request.slices] = address;
    request.lengths[request.slices] = length;
    request.localKeys[request.slices++] = localKey;
  }

  @Override
  public void remote(long address, int remoteKey) {
    atomic(address, remoteKey, 0, 0);
  }

  @Override
  public void atomic(long address, int remoteKey, long addOrExpected, long replacement) {
    Request request = request(staged - 1);
    request.remoteAddress = address;
    request.remoteKey = remoteKey;
    request.addOrExpected = addOrExpected;
    request.replacement = replacement;
  }

  @Override
  public void destination(ProviderAddressHandle handle, int queuePairNumber, int qkey) {
    throw new UnsupportedOperationException("a datagram never waits for its receive");
  }

  private Request request(long number) {
    return requireNonNull(ring[(int) (number % ring.length)]);
  }

  @Override
  public void post() {
    try (var _ = lock.hold()) {
      posted = staged;
      wanted = stagedSends;
      pass();
    }
    if (wanted > allowed) {
      onWaiting.run();
    }
  }

  /** Lets sends pass until there have been so many. It throws what the device's post throws. */
  void allow(long sends) {
    try (var _ = lock.hold()) {
      allowed = sends;
      pass();
    }
  }

  /** Holds nothing back from now on, for a peer that counts no receives. */
  void open() {
    allow(Long.MAX_VALUE);
  }

  private void pass() {
    if (stopped) {
      return;
    }
    // If the device throws, its chain is in no state to be used again.
    stopped = true;
    long first = passed;
    for (; passed < posted; passed++) {
      Request request = request(passed);
      if (takesReceive(request.opcode)) {
        if (passedSends >= allowed) {
          break;
        }
        passedSends++;
      }
      request.addTo(device);
    }
    if (passed > first) {
      device.post();
    }
    stopped = false;
  }

  /** Gives the device nothing more. On return no thread is inside its post. */
  void stop() {
    try (var _ = lock.hold()) {
      stopped = true;
    }
  }

  /** Returns how many requests the work queue has posted and the device has not got. */
  long held() {
    try (var _ = lock.hold()) {
      return posted - passed;
    }
  }

  /** Returns the id of the oldest request that is {@link #held}. */
  long firstHeld() {
    try (var _ = lock.hold()) {
      return request(passed).id;
    }
  }
}
