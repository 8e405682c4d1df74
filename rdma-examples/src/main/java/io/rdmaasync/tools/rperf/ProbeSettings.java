package io.rdmaasync.tools.rperf;

import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.report.Fields;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * What a probe measures: its flags, then the file, then the defaults.
 *
 * @param subtract whether the time of a loopback send is taken off each sample
 * @param samples the most samples, or {@link #ENDLESS}
 * @param nanos the longest time, or {@link #ENDLESS}
 * @param concurrent the messages that are in flight together
 * @param bitsPerSecond the limit on the payload's rate, or 0
 * @param burst the messages between two pauses of that limit
 * @param fileIsNamed whether a flag or the configuration names the file, which may then be replaced
 * @param fileRatio the share of the samples that the file gets
 */
record ProbeSettings(
    boolean subtract,
    long messageBytes,
    long samples,
    long nanos,
    int queuePairs,
    int concurrent,
    long bitsPerSecond,
    long burst,
    Path file,
    boolean fileIsNamed,
    double fileRatio,
    boolean show) {
  static final long ENDLESS = Long.MAX_VALUE;
  static final Path DEFAULT_FILE = Path.of("tx_times.csv");

  /** The keys that mean nothing to an agent, which follows its probes. */
  static final ConfigKey[] PROBE_KEYS = {
    ConfigKey.TEST_SWITCH,
    ConfigKey.SERVER_ADDR,
    ConfigKey.MSG_SIZE,
    ConfigKey.TX_DEPTH,
    ConfigKey.ITERATIONS,
    ConfigKey.QPS_NUM,
    ConfigKey.CONCURRENT_MSGS,
    ConfigKey.DURATION,
    ConfigKey.BURST_SIZE,
    ConfigKey.RATE_LIMITER,
    ConfigKey.FILENAME,
    ConfigKey.SHOW_RESULT,
    ConfigKey.SAMPLE_ENABLED,
    ConfigKey.SAMPLE_RATIO,
    ConfigKey.LIMITER
  };

  static ProbeSettings of(Config config, ProbeFlags flags) {
    config.ignoreIf(flags.size != null, "beside --size", ConfigKey.MSG_SIZE);
    config.ignoreIf(flags.count != null, "beside --count", ConfigKey.ITERATIONS);
    config.ignoreIf(flags.duration != null, "beside --duration", ConfigKey.DURATION);
    config.ignoreIf(flags.samples != null, "beside --samples-file", ConfigKey.FILENAME);
    boolean limited = config.flag(ConfigKey.LIMITER).orElse(false);
    config.ignoreIf(
        !limited,
        "without bw_control.limiter = true",
        ConfigKey.RATE_LIMITER,
        ConfigKey.BURST_SIZE);
    boolean sampled =
        config
            .flag(ConfigKey.SAMPLE_ENABLED)
            .orElse(config.number(ConfigKey.SAMPLE_RATIO).isPresent());
    config.ignoreIf(!sampled, "with sample.enabled = false", ConfigKey.SAMPLE_RATIO);

    var count = Optional.ofNullable(flags.count).or(() -> config.whole(ConfigKey.ITERATIONS));
    var time =
        Optional.ofNullable(flags.duration)
            .or(() -> config.whole(ConfigKey.DURATION).map(Duration::ofSeconds));
    long size =
        Optional.ofNullable(flags.size).or(() -> config.whole(ConfigKey.MSG_SIZE)).orElse(64L);
    Usage.require(
        !limited || size > 0,
        config.where(ConfigKey.LIMITER) + " cannot limit messages of 0 bytes");
    long concurrent = config.whole(ConfigKey.CONCURRENT_MSGS).orElse(1L);
    Usage.require(
        concurrent <= config.whole(ConfigKey.TX_DEPTH).orElse(concurrent),
        config.where(ConfigKey.CONCURRENT_MSGS) + " must not be above test.tx_depth");
    return new ProbeSettings(
        config.flag(ConfigKey.TEST_SWITCH).orElse(true),
        size,
        count.orElse(time.isPresent() ? ENDLESS : 5_000_000),
        time.map(Duration::toNanos).orElse(count.isPresent() ? ENDLESS : 15_000_000_000L),
        config.whole(ConfigKey.QPS_NUM).orElse(1L).intValue(),
        (int) concurrent,
        limited ? config.whole(ConfigKey.RATE_LIMITER).orElse(15_000L) << 20 : 0,
        config.whole(ConfigKey.BURST_SIZE).orElse(1L),
        flags.samples != null ? flags.samples : file(config),
        flags.samples != null || config.text(ConfigKey.FILENAME).isPresent(),
        sampled ? config.number(ConfigKey.SAMPLE_RATIO).orElse(0.01) : 1,
        config.flag(ConfigKey.SHOW_RESULT).orElse(true));
  }

  private static Path file(Config config) {
    try {
      return config.text(ConfigKey.FILENAME).map(Path::of).orElseGet(ProbeSettings::unusedFile);
    } catch (InvalidPathException e) {
      throw ToolException.usage(
          config.where(ConfigKey.FILENAME)
              + " is no file name here; one that is not ASCII needs a locale such as LANG=C.UTF-8");
    }
  }

  /** Returns the default file or, if that exists, the first of its numbered names that does not. */
  private static Path unusedFile() {
    Path file = DEFAULT_FILE;
    for (int number = 2; Files.exists(file, LinkOption.NOFOLLOW_LINKS); number++) {
      file = Path.of("tx_times." + number + ".csv");
    }
    return file;
  }

  /** Lists the settings, by names meant for people. */
  Fields describe() {
    return new Fields()
        .put("Method", subtract ? "wire less loopback" : "wire alone")
        .put("Message size", Sizes.exact(messageBytes))
        .put("Most samples", samples == ENDLESS ? null : TextFormat.count(samples))
        .put("Longest time", nanos == ENDLESS ? null : Durations.format(Duration.ofNanos(nanos)))
        .put("Queue pairs", queuePairs)
        .put("Messages in flight", concurrent)
        .put(
            "Rate limit",
            bitsPerSecond == 0
                ? null
                : TextFormat.count(bitsPerSecond)
                    + " bit/s, in bursts of "
                    + TextFormat.count(burst))
        .put("Samples file", file.toString())
        .put("Share of samples in it", fileRatio);
  }
}
