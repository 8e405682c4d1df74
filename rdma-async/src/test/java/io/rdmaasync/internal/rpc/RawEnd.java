package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.CallServer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.conformance.Fabric;

/** A client or server that a test plays frame by frame, on a plain message channel. */
record RawEnd(MessageChannel channel) {
  static final ConnectionOptions OPTIONS = ConnectionOptions.defaults().withMessageChannel();
  static final CallGreeting LIMITS = new CallGreeting(4, 1 << 20, 1 << 20, 1 << 20);

  /** Connects, but does not greet. */
  static RawEnd connect(Fabric fabric, CallServer server) {
    var connector = Connector.to(fabric.client(), server.localAddress(), OPTIONS);
    return new RawEnd(fabric.own(await(connector.connect())).channel());
  }

  /** Takes a client's connection and its greeting, but does not greet. */
  static RawEnd accept(Fabric fabric, Acceptor acceptor) {
    var end = new RawEnd(fabric.own(await(acceptor.accept())).channel());
    assertThat(CallGreeting.checkClient(end.nextMessage())).isNull();
    return end;
  }

  RawEnd greetAsClient() {
    send(CallGreeting.ofClient());
    CallGreeting.decode(nextMessage());
    return this;
  }

  RawEnd greetAsServer() {
    send(LIMITS.encode());
    return this;
  }

  void send(byte[] message) {
    var _ = channel.send(message);
  }

  void send(CallFrame frame) {
    send(FrameFormat.encode(frame));
  }

  byte[] nextMessage() {
    return await(channel.recv()).orElseThrow();
  }

  CallFrame next() {
    var reader = new CallFrameReader();
    CallFrame frame;
    do {
      frame = reader.read(nextMessage());
    } while (frame == null);
    return frame;
  }

  CallFrame.Request nextRequest() {
    return (CallFrame.Request) next();
  }
}
