package io.rdmaasync.netty;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBufAllocator;
import java.io.OutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;

class LeakCheckTest {
  @Test
  void failsOnALeak() {
    PrintStream stderr = System.err;
    System.setErr(new PrintStream(OutputStream.nullOutputStream()));
    try {
      var check = new LeakCheck();
      ByteBufAllocator.DEFAULT.directBuffer(1).touch("leaked on purpose");

      assertThatThrownBy(check::close).hasMessageContaining("leaked on purpose");
    } finally {
      System.setErr(stderr);
    }
  }
}
