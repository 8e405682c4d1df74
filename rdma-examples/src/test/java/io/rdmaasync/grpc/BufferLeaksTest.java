package io.rdmaasync.grpc;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.PooledByteBufAllocator;
import org.junit.jupiter.api.Test;

/** Shows that the silence of {@link BufferLeaks} means something. Netty logs this test's leak. */
class BufferLeaksTest {
  @Test
  void aBufferOfThePoolThatGrpcUsesFailsTheClassIfItLeaks() {
    var leaks = new BufferLeaks();
    leaks.beforeAll(null);
    PooledByteBufAllocator.DEFAULT.directBuffer(1).touch("leaked on purpose");
    assertThatThrownBy(() -> leaks.afterAll(null))
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining("leaked on purpose");
  }
}
