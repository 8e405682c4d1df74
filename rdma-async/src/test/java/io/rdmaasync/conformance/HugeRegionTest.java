package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Bytes.word;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.Access;
import io.rdmaasync.RemoteMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Only on the software device, which pins nothing: the lab has too little memory. */
class HugeRegionTest {
  private static final long GIB = 1L << 30;

  @ParameterizedTest
  @ValueSource(strings = {"in-process", "shared-memory", "tcp"})
  void slicesPastFourGibibytesTransfer(String name, @TempDir Path folder) throws IOException {
    // A sparse file, of which a few pages are ever touched.
    try (var file =
            FileChannel.open(
                folder.resolve("sparse"),
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.SPARSE,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE);
        var arena = Arena.ofShared();
        var fabric = Fabric.named(name)) {
      var pair = fabric.connect();
      var mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 5 * GIB, arena);
      var huge = await(fabric.server().registerAsync(mapped, Access.values()));
      RemoteMemory remote = RemoteMemory.fromBytes(huge.remote().toBytes());
      assertThat(remote.length()).isEqualTo(5 * GIB);
      var local = regionOf(fabric.client(), pattern(1, 10_000));

      for (long offset : new long[] {4 * GIB - 5000, 4 * GIB + 20_000, 5 * GIB - 10_000}) {
        await(pair.client().write(local, remote.slice(offset, 10_000)));
        assertHolds(huge.slice(offset, 10_000), pattern(1, 10_000));
        var back = fabric.client().allocate(10_000);
        await(pair.client().read(back, remote.slice(offset, 10_000)));
        assertHolds(back, pattern(1, 10_000));
      }
      var receive = pair.server().recv(huge.slice(4 * GIB + 40_000, 10_000));
      await(pair.client().send(local));
      await(receive);
      assertHolds(huge.slice(4 * GIB + 40_000, 10_000), pattern(1, 10_000));
      await(pair.client().fetchAndAdd(remote.slice(4 * GIB + 10_000, 8), 7));
      assertThat(word(huge, (4 * GIB + 10_000) / 8)).isEqualTo(7);
      // Where offsets that were cut to 32 bits would have landed.
      assertHolds(huge.slice(0, 50_000), new byte[50_000]);

      assertThatIllegalArgumentException()
          .isThrownBy(() -> pair.server().send(huge))
          .withMessageContaining(String.valueOf(5 * GIB));
      huge.close();
      await(huge.closed());
    }
  }
}
