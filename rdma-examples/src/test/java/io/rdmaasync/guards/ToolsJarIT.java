package io.rdmaasync.guards;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;

/** The tools' jar holds the library and all that it depends on, so this speaks for both. */
class ToolsJarIT {
  @Test
  void grpcIsForTheTestsAlone() throws IOException {
    var file = Checkout.ROOT.resolve("rdma-examples/target/rdma-async-tools.jar").toFile();
    try (var jar = new ZipFile(file)) {
      assertThat(jar.stream().map(ZipEntry::getName))
          .contains("io/rdmaasync/Device.class", "io/netty/channel/Channel.class")
          .noneMatch(name -> name.matches(".*(io[./]grpc|com/google|codec/http2).*"));
    }
  }
}
