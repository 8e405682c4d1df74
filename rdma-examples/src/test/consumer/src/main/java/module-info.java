module example {
  requires io.netty.common;
  requires io.rdmaasync;
}
