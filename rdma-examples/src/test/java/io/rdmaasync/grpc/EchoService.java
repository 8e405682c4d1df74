package io.rdmaasync.grpc;

import io.grpc.BindableService;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.Semaphore;

/** The gRPC service that the tests call. */
final class EchoService implements BindableService {
  /** Returns its request. */
  static final MethodDescriptor<byte[], byte[]> ECHO = ByteMethods.method("Echo", MethodType.UNARY);

  /** Returns each of its requests. */
  static final MethodDescriptor<byte[], byte[]> ECHO_EACH =
      ByteMethods.method("EchoEach", MethodType.BIDI_STREAMING);

  /** Returns its request again and again, as fast as the client reads, until it is cancelled. */
  static final MethodDescriptor<byte[], byte[]> REPEAT =
      ByteMethods.method("Repeat", MethodType.SERVER_STREAMING);

  /** Gets a permit for each call of {@link #REPEAT} that the server sees cancelled. */
  final Semaphore cancellations = new Semaphore(0);

  @Override
  public ServerServiceDefinition bindService() {
    return ServerServiceDefinition.builder(ByteMethods.SERVICE)
        .addMethod(ECHO, ServerCalls.asyncUnaryCall(EchoService::echo))
        .addMethod(ECHO_EACH, ServerCalls.asyncBidiStreamingCall(replies -> replies))
        .addMethod(REPEAT, ServerCalls.asyncServerStreamingCall(this::repeat))
        .build();
  }

  private static void echo(byte[] request, StreamObserver<byte[]> replies) {
    replies.onNext(request);
    replies.onCompleted();
  }

  private void repeat(byte[] request, StreamObserver<byte[]> replies) {
    var call = (ServerCallStreamObserver<byte[]>) replies;
    call.setOnCancelHandler(cancellations::release);
    call.setOnReadyHandler(
        () -> {
          while (call.isReady() && !call.isCancelled()) {
            call.onNext(request);
          }
        });
  }
}
