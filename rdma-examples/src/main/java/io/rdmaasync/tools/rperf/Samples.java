package io.rdmaasync.tools.rperf;

import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.LatencyHistogram;
import io.rdmaasync.tools.report.Fields;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.SplittableRandom;

/** The samples of a run: all of them in histograms, and a share of them in a CSV file. */
final class Samples implements AutoCloseable {
  private static final String HEADING = "wire_ns,loopback_ns,difference_ns\n";

  private final ProbeSettings settings;
  private final LatencyHistogram wire = new LatencyHistogram();
  private final LatencyHistogram loopback = new LatencyHistogram();
  private final LatencyHistogram difference = new LatencyHistogram();
  private final SplittableRandom random = new SplittableRandom();
  private final StringBuilder row = new StringBuilder(HEADING);
  private final OutputStream file;
  private long rows;

  /**
   * Replaces a file that was named. Any other must still be new: a second probe may have made it.
   */
  Samples(ProbeSettings settings) {
    this.settings = settings;
    try {
      OutputStream opened =
          settings.fileIsNamed()
              ? Files.newOutputStream(settings.file())
              : Files.newOutputStream(settings.file(), StandardOpenOption.CREATE_NEW);
      file = new BufferedOutputStream(opened, 1 << 16);
      writeRow();
    } catch (IOException e) {
      throw unwritable(settings.file(), e);
    }
  }

  /** Adds a sample. It allocates nothing, so that it causes no pause in a later one. */
  void add(long wireNanos, long loopbackNanos) {
    wire.record(wireNanos);
    loopback.record(loopbackNanos);
    difference.record(wireNanos - loopbackNanos);
    if (random.nextDouble() < settings.fileRatio()) {
      rows++;
      row.append(wireNanos).append(',').append(loopbackNanos).append(',');
      row.append(wireNanos - loopbackNanos).append('\n');
      try {
        writeRow();
      } catch (IOException e) {
        throw unwritable(settings.file(), e);
      }
    }
  }

  /** Returns the summary of the differences, with those of the two times inside it. */
  Fields describe() {
    return difference
        .summary()
        .put("negative_samples", difference.negatives())
        .put("wire", wire.summary())
        .put("loopback", settings.subtract() ? loopback.summary() : null)
        .put("samples_file", settings.file().toString())
        .put("samples_in_file", flushed() ? rows : null);
  }

  /**
   * Returns whether the file is whole. A full disk must not lose the figures, so only closing
   * reports it.
   */
  private boolean flushed() {
    try {
      file.flush();
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private void writeRow() throws IOException {
    for (int i = 0; i < row.length(); i++) {
      file.write(row.charAt(i));
    }
    row.setLength(0);
  }

  private static ToolException unwritable(Path file, IOException e) {
    return new ToolException(
        ToolException.Kind.FAILED,
        "cannot write the samples to "
            + file
            + ": "
            + (e instanceof FileAlreadyExistsException
                ? "another program has just made it; name a file with --samples-file"
                : e.getMessage()),
        e);
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw unwritable(settings.file(), e);
    }
  }
}
