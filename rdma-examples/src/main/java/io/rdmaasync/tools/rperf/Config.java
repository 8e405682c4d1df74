package io.rdmaasync.tools.rperf;

import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The checked values of a {@code config.toml}. A key that can have no effect on this run is dropped
 * with a warning, so that none is ignored in silence.
 */
final class Config {
  /** A value, and the line that it stands on. */
  record Entry(Object value, int line) {}

  private final String file;
  private final Map<ConfigKey, Entry> entries;
  private final Map<ConfigKey, Entry> ignored = new EnumMap<>(ConfigKey.class);

  private final List<String> spellings;

  /**
   * Creates the configuration. {@code spellings} has a note for each line that had to be repaired.
   */
  Config(String file, Map<ConfigKey, Entry> entries, List<String> spellings) {
    this.spellings = spellings;
    this.file = file;
    this.entries = entries;
  }

  static Config empty() {
    return new Config("", new EnumMap<>(ConfigKey.class), List.of());
  }

  boolean isEmpty() {
    return entries.isEmpty();
  }

  Optional<Boolean> flag(ConfigKey key) {
    return get(key, Boolean.class);
  }

  Optional<String> text(ConfigKey key) {
    return get(key, String.class);
  }

  Optional<Long> whole(ConfigKey key) {
    return get(key, Long.class);
  }

  Optional<Double> number(ConfigKey key) {
    return get(key, Number.class).map(Number::doubleValue);
  }

  /** If the condition holds, drops these keys from the file's values, and warns of each. */
  void ignoreIf(boolean condition, String reason, ConfigKey... keys) {
    for (ConfigKey key : keys) {
      Entry entry = entries.get(key);
      if (condition && entry != null) {
        ignored.put(key, new Entry(where(key) + " has no effect " + reason, entry.line));
        entries.remove(key);
      }
    }
  }

  /** Names a key for a message, with its place if the file has it. */
  String where(ConfigKey key) {
    Entry entry = entries.get(key);
    return (entry == null ? "" : file + " line " + entry.line + ": ") + key;
  }

  /**
   * Returns a warning for each repaired line, and then for each dropped key in the file's order.
   */
  List<String> warnings() {
    return Stream.concat(
            spellings.stream().map(note -> file + " " + note),
            ignored.values().stream()
                .sorted(Comparator.comparingInt(Entry::line))
                .map(Entry::value))
        .map(text -> "warning: " + text)
        .toList();
  }

  private <T> Optional<T> get(ConfigKey key, Class<T> type) {
    return Optional.ofNullable(entries.get(key)).map(entry -> type.cast(entry.value));
  }
}
