package io.rdmaasync.tools.cli;

import static java.util.Objects.requireNonNull;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns a command line into a run of a {@link Tool}, and its outcome into an exit code. */
public final class Launcher {
  private static final String PROGRAM = "rdma-async";

  private Launcher() {}

  /** Runs the program on the process's own streams and signals, and exits. */
  public static void runAndExit(ToIntFunction<Console> program) {
    var console =
        new Console(
            writer(FileDescriptor.out),
            writer(FileDescriptor.err),
            new StopSignal(),
            errorsGoToATerminal());
    System.setErr(console.warnings().addTo(System.err));
    var exitCode = new CompletableFuture<Integer>();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> stopOnSignal(console, exitCode), "stop"));
    try {
      exitCode.complete(program.applyAsInt(console));
    } finally {
      exitCode.complete(1);
    }
    System.exit(exitCode.join());
  }

  /**
   * Returns whether stderr is a terminal. The JDK reports that only for stdin and stdout, so this
   * also checks that stderr is the same file as stdout.
   */
  @SuppressWarnings("SystemConsoleNull") // the JDK gives null whenever one of those is redirected
  private static boolean errorsGoToATerminal() {
    try {
      return System.console() != null
          && System.console().isTerminal()
          && Files.isSameFile(Path.of("/dev/fd/1"), Path.of("/dev/fd/2"));
    } catch (IOException e) {
      return false;
    }
  }

  /**
   * Runs as the shutdown hook. After Ctrl-C or SIGTERM it asks the command to stop, waits for its
   * grace period, and exits with its code.
   */
  private static void stopOnSignal(Console console, CompletableFuture<Integer> exitCode) {
    if (exitCode.isDone()) {
      return;
    }
    console.stop().request();
    long grace = console.stop().grace().toNanos();
    int code = exitCode.copy().completeOnTimeout(-1, grace, TimeUnit.NANOSECONDS).join();
    if (code < 0) {
      console.note(PROGRAM + ": interrupted");
    }
    Runtime.getRuntime().halt(code < 0 ? 1 : code);
  }

  private static PrintWriter writer(FileDescriptor stream) {
    return new PrintWriter(new FileOutputStream(stream), true, StandardCharsets.UTF_8);
  }

  /**
   * Runs the command that the first argument names. The others are not parsed, to start quickly.
   */
  public static int run(List<CommandGroup> groups, Console console, String... args) {
    if (args.length == 0) {
      HelpText.printCommands(PROGRAM, groups, console.err());
      return ToolException.Kind.BAD_USAGE.exitCode();
    }
    String name = args[0];
    if (name.equals("help") && args.length == 2) {
      return run(groups, console, args[1], "--help");
    }
    if (List.of("-h", "--help", "help").contains(name)) {
      HelpText.printCommands(PROGRAM, groups, console.out());
      return 0;
    }
    if (List.of("-V", "--version").contains(name)) {
      console.out().println(PROGRAM + " " + version());
      return 0;
    }
    for (var command : CommandGroup.flatten(groups)) {
      if (command.getAnnotation(Command.class).name().equals(name)) {
        String[] rest = List.of(args).subList(1, args.length).toArray(String[]::new);
        return run(parser(command), console, rest);
      }
    }
    console.note(PROGRAM + ": there is no command '" + name + "'; see " + PROGRAM + " --help");
    return ToolException.Kind.BAD_USAGE.exitCode();
  }

  /** Runs a command that the caller has made, on the arguments after its name. */
  public static int run(Tool tool, Console console, String... args) {
    return run(parser(tool), console, args);
  }

  private static int run(CommandLine parser, Console console, String... args) {
    String name = parser.getCommandName();
    try {
      if (!parser.getCommandSpec().optionsMap().containsKey("--help")) {
        addHelp(parser);
      }
      parser.<Tool>getCommand().addFlags(parser.getCommandSpec());
      if (parser.parseArgs(args).isUsageHelpRequested()) {
        HelpText.printCommand(PROGRAM, parser, console.out());
      } else {
        parser.<Tool>getCommand().run(console);
      }
      if (console.out().checkError()) {
        throw ToolException.failed("cannot write to standard output");
      }
      return 0;
    } catch (ParameterException e) {
      console.note(
          name
              + ": "
              + explain(e, parser.getCommand())
              + "; see "
              + PROGRAM
              + " "
              + name
              + " --help");
      return ToolException.Kind.BAD_USAGE.exitCode();
    } catch (Exception | OutOfMemoryError e) {
      var failure = ToolException.from(e);
      console.out().flush();
      console.note(name + ": " + failure.getMessage());
      if (System.getenv("RDMA_ASYNC_DEBUG") != null) {
        e.printStackTrace(console.err());
        console.err().flush();
      }
      return failure.kind().exitCode();
    }
  }

  /** Returns a parser for an annotated object or class, set up as for every command. */
  public static CommandLine parser(Object annotated) {
    return new CommandLine(annotated)
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .registerConverter(Duration.class, new Durations());
  }

  /** Returns the version of the tools. */
  public static String version() {
    try (var text = requireNonNull(Launcher.class.getResourceAsStream("version.txt"))) {
      return new String(text.readAllBytes(), StandardCharsets.UTF_8).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void addHelp(CommandLine parser) {
    var spec = parser.getCommandSpec();
    var help =
        spec.optionsMap().containsKey("-h")
            ? OptionSpec.builder("--help")
            : OptionSpec.builder("-h", "--help");
    spec.addOption(help.usageHelp(true).description("Show this help.").build());
  }

  private static String explain(ParameterException e, Tool tool) {
    String message = String.valueOf(e.getMessage());
    if (!(e instanceof UnmatchedArgumentException unmatched)) {
      return message;
    }
    List<String> flags =
        unmatched.getUnmatched().stream()
            .filter(word -> word.length() > 1 && word.startsWith("-"))
            .map(word -> word.startsWith("--") ? word.split("=", 2)[0] : word.substring(0, 2))
            .toList();
    List<String> reasons = flags.stream().flatMap(flag -> tool.whyNot(flag).stream()).toList();
    if (!reasons.isEmpty()) {
      return String.join("; ", reasons);
    }
    // A suggestion for a one-letter flag would mislead: -t would suggest --tclass.
    boolean spelledOut =
        !flags.isEmpty() && unmatched.getUnmatched().getFirst().matches("--?[a-zA-Z]{3}.*");
    return spelledOut && !unmatched.getSuggestions().isEmpty()
        ? message + " (did you mean " + String.join(" or ", unmatched.getSuggestions()) + "?)"
        : message;
  }
}
