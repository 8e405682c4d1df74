package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.CallClient;
import io.rdmaasync.CallOptions;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.ReplyLease;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.runtime.StackRoom;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What the user holds of a client: it checks arguments. */
public final class ClientHandle extends Handle<ClientCore> implements CallClient {
  private ClientHandle(ClientCore core) {
    super(core);
  }

  public static CallClient create(
      ProtectionDomain domain, InetSocketAddress address, CallOptions options) {
    StackRoom.forNestedCalls();
    var core = new ClientCore(domain, address, requireNonNull(options, "options"));
    core.attach();
    return new ClientHandle(core);
  }

  @Override
  public CompletableFuture<byte[]> call(byte[] request, Duration timeout) {
    return start(MemorySegment.ofArray(request), null, null, false, timeout);
  }

  @Override
  public CompletableFuture<byte[]> call(MemorySlice request, Duration timeout) {
    return start(request.segment(), checked(request, false), null, false, timeout);
  }

  @Override
  public CompletableFuture<Integer> call(byte[] request, MemorySlice reply, Duration timeout) {
    return start(MemorySegment.ofArray(request), null, checked(reply, true), false, timeout);
  }

  @Override
  public CompletableFuture<Integer> call(MemorySlice request, MemorySlice reply, Duration timeout) {
    return start(request.segment(), checked(request, false), checked(reply, true), false, timeout);
  }

  @Override
  public CompletableFuture<ReplyLease> callForLease(byte[] request, Duration timeout) {
    return start(MemorySegment.ofArray(request), null, null, true, timeout);
  }

  @Override
  public CompletableFuture<ReplyLease> callForLease(MemorySlice request, Duration timeout) {
    return start(request.segment(), checked(request, false), null, true, timeout);
  }

  private HeldMemory checked(MemorySlice memory, boolean fills) {
    return new HeldMemory(memory, resource.domain, fills);
  }

  private <T> CompletableFuture<T> start(
      MemorySegment request,
      @Nullable HeldMemory requestMemory,
      @Nullable HeldMemory replyMemory,
      boolean yieldsLease,
      Duration timeout) {
    StackRoom.forNestedCalls();
    return resource.start(
        new OutgoingCall<>(
            resource, request, requestMemory, replyMemory, yieldsLease, CallEnd.nanos(timeout)));
  }

  @Override
  public CompletableFuture<Void> idle(MemorySlice memory) {
    StackRoom.forCall();
    return resource.idle(memory);
  }

  @Override
  public CompletableFuture<Void> shutdown(Duration timeout) {
    return resource.shutdown(timeout);
  }
}
