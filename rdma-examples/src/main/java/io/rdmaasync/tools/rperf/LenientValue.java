package io.rdmaasync.tools.rperf;

import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A value as people type it where TOML is stricter: a name without quotes, or {@code False}. Each
 * key has one type, so most of these can mean only one thing.
 */
final class LenientValue {
  private static final Pattern FLAG = Pattern.compile("(?i)(true|yes|on)|false|no|off");

  /** Straight quotes, or those that a word processor puts in their place. */
  private static final Pattern QUOTED =
      Pattern.compile("[\"'\\p{Pi}\\p{Pf}\\u201e]([^\"'\\p{Pi}\\p{Pf}]+)[\"'\\p{Pi}\\p{Pf}]");

  private static final Pattern WORD = Pattern.compile("[^\\s\"'\\p{Pi}\\p{Pf};,=]+");

  private LenientValue() {}

  /**
   * Returns the value in TOML's spelling, if there is no doubt about what it means for this key.
   */
  static Optional<String> asToml(ConfigKey key, String typed) {
    var flag = FLAG.matcher(typed);
    if (key.accepts(true)) {
      return flag.matches() ? Optional.of(String.valueOf(flag.group(1) != null)) : Optional.empty();
    }
    var quoted = QUOTED.matcher(typed);
    if (!quoted.matches() && !WORD.matcher(typed).matches()) {
      return Optional.empty();
    }
    String text = quoted.matches() ? quoted.group(1) : typed;
    // Between single quotes a backslash stands for itself, as it does in a Windows path.
    return key.accepts(text)
        ? Optional.of(text.contains("\\") ? "'" + text + "'" : '"' + text + '"')
        : Optional.empty();
  }
}
