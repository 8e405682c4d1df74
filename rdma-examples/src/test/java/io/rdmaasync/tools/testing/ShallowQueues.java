package io.rdmaasync.tools.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** rperf posts 8,000 receives by default, which takes seconds in the lab. */
public final class ShallowQueues {
  private ShallowQueues() {}

  /** Writes a configuration with few receives into the folder, and returns its path. */
  public static Path rperfConfig(Path folder) throws IOException {
    return Files.writeString(folder.resolve("shallow.toml"), "test.rx_depth = 64");
  }
}
