import org.jspecify.annotations.NullMarked;

/** Asynchronous RDMA, written like blocking code on virtual threads. */
@NullMarked
module io.rdmaasync {
  requires io.netty.buffer;
  requires io.netty.codec;
  requires io.netty.common;
  requires io.netty.handler;
  requires transitive io.netty.transport;
  requires io.rdmaasync.glue;
  requires transitive org.jspecify;
  requires org.slf4j;

  // Static, so that a runtime that was linked without them still works.
  requires static java.management;
  requires static jdk.jfr;

  // Only the agent needs these.
  requires static io.netty.transport.unix.common;
  requires static java.instrument;

  exports io.rdmaasync;
  exports io.rdmaasync.netty;
}
