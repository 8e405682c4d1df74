package io.rdmaasync.tools.rperf;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/** Reads a {@code config.toml}, or refuses it with the line of each mistake. */
final class ConfigFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final int MAX_MISTAKES_SHOWN = 5;
  private static final char UNDECODABLE = '\uFFFD';

  /** A key, perhaps after its table, and its value up to any comment. */
  private static final Pattern ASSIGNMENT =
      Pattern.compile("\\s*((?:\\w+\\.)?([\\w-]+))\\s*([=:])\\s*(.*?)(?:\\s+#.*|\\s*)");

  private static final int MAX_LINE_LENGTH_TO_REPAIR = 1000;
  private static final int MAX_LINES_TO_REPAIR = 100;

  /** Text that was copied from a web page has these. */
  private static final char NO_BREAK_SPACE = '\u00a0';

  private record Mistake(int line, String text) {}

  private final Map<ConfigKey, Config.Entry> entries = new EnumMap<>(ConfigKey.class);
  private final List<Mistake> mistakes = new ArrayList<>();

  private final List<String> notes = new ArrayList<>();

  private ConfigFile() {}

  static Config read(Path file) {
    var reader = new ConfigFile();
    TomlParseResult toml = reader.parse(text(file));
    if (!toml.hasErrors()) {
      reader.readTable(toml, List.of());
    }
    if (!reader.mistakes.isEmpty()) {
      throw ToolException.usage(file + " " + reader.summary());
    }
    return new Config(file.toString(), reader.entries, reader.notes);
  }

  /**
   * Parses the text. After an error it repairs that line and parses again, for as long as it can.
   */
  private TomlParseResult parse(String text) {
    String[] lines = text.split("\n", -1);
    var repaired = EnumSet.noneOf(ConfigKey.class);
    while (true) {
      TomlParseResult toml = Toml.parse(String.join("\n", lines));
      // Only the first syntax error is used, because the later ones mostly follow from it.
      if (!toml.hasErrors() || !repair(lines, toml.errors().getFirst(), repaired)) {
        return toml;
      }
    }
  }

  /**
   * Rewrites the line of an error as valid TOML. If it cannot, it records a mistake and returns
   * false.
   */
  private boolean repair(String[] lines, TomlParseError error, Set<ConfigKey> repaired) {
    int line = Math.min(error.position().line(), lines.length);
    if (lines[line - 1].indexOf(NO_BREAK_SPACE) >= 0) {
      lines[line - 1] = lines[line - 1].replace(NO_BREAK_SPACE, ' ');
      notes.add("line " + line + ": a no-break space is read as a space");
      return notes.size() <= MAX_LINES_TO_REPAIR
          || refuse(
              line,
              "more than "
                  + MAX_LINES_TO_REPAIR
                  + " lines have no-break spaces; replace them with spaces");
    }
    var typed =
        ASSIGNMENT.matcher(
            lines[line - 1].length() > MAX_LINE_LENGTH_TO_REPAIR ? "" : lines[line - 1]);
    // A line that is right by itself has another fault, such as a key that comes twice.
    if (!typed.matches() || !Toml.parse(lines[line - 1]).hasErrors()) {
      return refuse(line, String.valueOf(error.getMessage()));
    }
    ConfigKey key =
        Arrays.stream(ConfigKey.values())
            .filter(each -> each.path().getLast().equals(typed.group(2)))
            .findAny()
            .orElse(null);
    String value = typed.group(4);
    if (key == null) {
      return refuse(line, unknown(List.of(typed.group(2)), false));
    }
    Optional<String> spelled = LenientValue.asToml(key, value);
    if (typed.group(3).equals(":")) {
      return refuse(line, "write = between " + typed.group(1) + " and its value, not a colon");
    }
    if (spelled.isEmpty()) {
      return refuse(
          line,
          key
              + " must be "
              + key.expected()
              + ", but is "
              + (value.isEmpty() ? "missing" : TextFormat.clip(value, 60)));
    }
    if (!repaired.add(key)) {
      return refuse(line, key + " is given twice");
    }
    lines[line - 1] = typed.group(1) + " = " + spelled.get();
    notes.add(
        "line " + line + ": read as " + lines[line - 1] + ", which is how TOML and RPerf need it");
    return true;
  }

  private boolean refuse(int line, String mistake) {
    mistakes.add(new Mistake(line, mistake));
    return false;
  }

  private static String text(Path file) {
    byte[] bytes;
    try (var in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    } catch (IOException e) {
      String reason =
          switch (e) {
            case NoSuchFileException _ -> "there is no such file";
            case AccessDeniedException _ -> "permission denied";
            default -> e.getMessage();
          };
      throw ToolException.usage("cannot read " + file + ": " + reason);
    }
    if (bytes.length > MAX_BYTES) {
      throw ToolException.usage(file + " is over 1 MiB, so it is not a configuration");
    }
    return new String(bytes, charset(bytes))
        .replaceFirst("^\uFEFF", "")
        .replaceAll("\r+\n|\r", "\n");
  }

  /** Detects UTF-16 by its byte-order mark, because Windows PowerShell saves files that way. */
  private static Charset charset(byte[] bytes) {
    int mark = bytes.length < 2 ? 0 : (bytes[0] & 0xff) << 8 | (bytes[1] & 0xff);
    return mark == 0xfffe || mark == 0xfeff ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8;
  }

  private void readTable(TomlTable table, List<String> parent) {
    for (String name : table.keySet()) {
      var path = new ArrayList<>(parent);
      path.add(name);
      Object value = table.get(List.of(name));
      TomlPosition position = table.inputPositionOf(List.of(name));
      int line = position == null ? 0 : position.line();
      Optional<ConfigKey> key =
          Arrays.stream(ConfigKey.values()).filter(k -> k.path().equals(path)).findAny();
      if (key.isPresent()) {
        readValue(key.get(), value, line);
      } else if (!parent.isEmpty() || !tables().contains(name)) {
        mistakes.add(new Mistake(line, unknown(path, value instanceof TomlTable)));
      } else if (value instanceof TomlTable inner) {
        readTable(inner, path);
      } else {
        mistakes.add(new Mistake(line, name + " must be a table, written [" + name + "]"));
      }
    }
  }

  private void readValue(ConfigKey key, @Nullable Object value, int line) {
    if (value == null || !key.accepts(value)) {
      mistakes.add(
          new Mistake(line, key + " must be " + key.expected() + ", but is " + describe(value)));
    } else if (value instanceof String text && text.indexOf(UNDECODABLE) >= 0) {
      mistakes.add(new Mistake(line, key + " is not UTF-8; save the file in that encoding"));
    } else if (value instanceof String text && text.chars().anyMatch(Character::isISOControl)) {
      mistakes.add(
          new Mistake(
              line,
              key
                  + " has a control character; if it is a path with backslashes, put it in single quotes"));
    } else {
      entries.put(key, new Config.Entry(value, line));
    }
  }

  private static String describe(@Nullable Object value) {
    return switch (value) {
      case String text -> "the text \"" + TextFormat.clip(text, 40) + "\"";
      case TomlTable _ -> "a table";
      case TomlArray _ -> "a list";
      case null, default -> String.valueOf(value);
    };
  }

  private static List<String> tables() {
    return Arrays.stream(ConfigKey.values())
        .filter(key -> key.path().size() == 2)
        .map(key -> key.path().getFirst())
        .distinct()
        .toList();
  }

  private static String unknown(List<String> path, boolean isTable) {
    String name = TextFormat.clip(path.getLast(), 60);
    String full = TextFormat.clip(String.join(".", path), 60);
    if (isTable) {
      return "there is no table [" + full + "]; the tables are " + String.join(", ", tables());
    }
    String lower = name.toLowerCase(Locale.ROOT);
    ConfigKey nearest =
        Arrays.stream(ConfigKey.values())
            .min(Comparator.comparingInt(key -> distance(lower, key.path().getLast())))
            .orElseThrow();
    String meant = nearest.path().getLast();
    String place =
        nearest.path().size() == 1
            ? " above the first table"
            : " under [" + nearest.path().getFirst() + "]";
    boolean near = distance(lower, meant) <= Math.max(2, meant.length() / 2);
    return "there is no key " + full + (near ? " (did you mean " + meant + place + "?)" : "");
  }

  /** Returns how many characters must be added, dropped or changed to make one the other. */
  private static int distance(String a, String b) {
    int[] row = new int[b.length() + 1];
    Arrays.setAll(row, j -> j);
    for (int i = 1; i <= a.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 1; j < row.length; j++) {
        int change = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(change, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[b.length()];
  }

  private String summary() {
    int hidden = mistakes.size() - MAX_MISTAKES_SHOWN;
    return mistakes.stream()
        .sorted(Comparator.comparingInt(Mistake::line))
        .limit(MAX_MISTAKES_SHOWN)
        .map(mistake -> "line " + mistake.line + ": " + TextFormat.clip(mistake.text, 240))
        .collect(Collectors.joining("; ", "", hidden > 0 ? "; and " + hidden + " more" : ""));
  }
}
