package io.rdmaasync.tools.peer;

import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.report.Fields;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/**
 * A picocli mixin whose flags may be given on either end; see {@link Session#agree}. They are sent
 * as text, so that a peer's flags go through the same parser and checks as this end's. Each flag
 * takes at most one value, whose type must have {@code equals}.
 */
public abstract class SharedFlags {
  private static final int LONGEST_VALUE = 2048;

  @Spec private @Nullable CommandSpec spec;

  /** Returns the flags that were given, by their long names, with the text of their values. */
  public Fields given() {
    var given = new Fields();
    for (OptionSpec option : Objects.requireNonNull(spec).options()) {
      if (!option.originalStringValues().isEmpty()) {
        Object value = option.getValue();
        given.put(
            wireName(option),
            value instanceof Boolean ? value.toString() : option.originalStringValues().getLast());
      }
    }
    return given;
  }

  /**
   * Returns {@link #given}, and the defaults that depend on other flags. The server works those out
   * once the flags of all the ends are merged.
   */
  protected Fields completed() {
    return given();
  }

  /** Returns the first long name. Any others are aliases, which messages should not show. */
  private static String wireName(OptionSpec option) {
    return Arrays.stream(option.names())
        .filter(name -> name.startsWith("--"))
        .findFirst()
        .orElseThrow();
  }

  /** Parses what {@link #given} returned, here or at a peer. */
  static <T extends SharedFlags> T parse(Fields given, Supplier<T> fresh) {
    T flags = fresh.get();
    var parser = Launcher.parser(flags);
    var arguments = new ArrayList<String>();
    for (String name : given.asMap().keySet()) {
      if (!parser.getCommandSpec().optionsMap().containsKey(name)) {
        throw ToolException.usage(
            "the peer gave "
                + TextFormat.clip(name, 40)
                + ", which is no setting that the ends share");
      }
      if (given.text(name).length() > LONGEST_VALUE) {
        throw ToolException.usage(name + " must have at most " + LONGEST_VALUE + " characters");
      }
      arguments.add(name + "=" + given.text(name));
    }
    try {
      parser.parseArgs(arguments.toArray(String[]::new));
    } catch (ParameterException e) {
      throw ToolException.usage("the peer's settings are wrong: " + e.getMessage());
    }
    return flags;
  }

  /** Returns the flags of both, unless they give one flag different values. */
  static <T extends SharedFlags> T merge(
      T first, String firstName, T second, String secondName, Supplier<T> fresh) {
    Fields firstGiven = first.given();
    Fields secondGiven = second.given();
    var conflicts = new ArrayList<String>();
    for (String name : firstGiven.asMap().keySet()) {
      if (secondGiven.has(name) && !value(first, name).equals(value(second, name))) {
        conflicts.add(
            "%s is %s on %s but %s on %s"
                .formatted(
                    name, firstGiven.text(name), firstName, secondGiven.text(name), secondName));
      }
    }
    if (!conflicts.isEmpty()) {
      throw ToolException.usage(
          String.join(", and ", conflicts) + "; give a setting on one side only, or alike on both");
    }
    return parse(firstGiven.putAll(secondGiven), fresh);
  }

  private static Object value(SharedFlags flags, String name) {
    return Objects.requireNonNull(flags.spec).findOption(name).getValue();
  }
}
