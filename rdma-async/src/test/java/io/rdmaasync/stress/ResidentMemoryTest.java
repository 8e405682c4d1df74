package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Streams;
import io.rdmaasync.testing.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** What closed connections held goes back to the system, and not just to the C library. */
@EnabledOnOs(OS.LINUX)
class ResidentMemoryTest {
  @Test
  void theBuffersOfClosedStreamsLeaveTheProcess() throws Exception {
    ProcessBuilder builder = Jvm.of(ResidentMemoryTest.class.getName()).redirectErrorStream(true);
    // All of the heap is resident from the start, so the process grows only by native memory.
    builder.command().addAll(1, List.of("-Xms256m", "-XX:+AlwaysPreTouch"));
    Process child = builder.start();
    String output = new String(child.getInputStream().readAllBytes(), UTF_8);
    assertThat(child.waitFor()).as(output).isZero();
  }

  public static void main(String[] arguments) throws IOException {
    try (var fabric = Fabric.named("in-process")) {
      // Once glibc has freed a large block, it keeps later ones of that size.
      closeAll(fabric, openWithUnreadBytes(fabric, 2));
      long before = residentPages();
      List<Streams> all = openWithUnreadBytes(fabric, 60);
      long open = residentPages();
      closeAll(fabric, all);
      assertThat(open - before).as("pages taken").isGreaterThan(4000);
      assertThat(residentPages() - before).as("pages kept").isLessThan((open - before) / 3);
    }
  }

  private static List<Streams> openWithUnreadBytes(Fabric fabric, int count) throws IOException {
    var buffers = StreamOptions.defaults().withReceiveBufferBytes(1 << 20);
    var options = ConnectionOptions.defaults().withByteStream(buffers.withSendBufferBytes(1 << 20));
    var acceptor = fabric.bind(fabric.server(), options);
    var all = new ArrayList<Streams>();
    while (all.size() < count) {
      var streams = Streams.of(fabric.connect(fabric.client(), options, acceptor));
      streams.growReceives();
      streams.client().outputStream().write(new byte[800_000]);
      all.add(streams);
    }
    return all;
  }

  private static void closeAll(Fabric fabric, List<Streams> all) {
    all.forEach(streams -> streams.both().forEach(end -> end.queuePair().close()));
    for (var device : List.of(fabric.client(), fabric.server())) {
      until("nothing is registered", () -> device.status().registeredBytes() == 0);
    }
  }

  private static long residentPages() throws IOException {
    return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", -1)[1]);
  }
}
