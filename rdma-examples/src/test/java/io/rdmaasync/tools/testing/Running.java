package io.rdmaasync.tools.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmaasync.tools.Main;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.StopSignal;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.Tool;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * A command that was started by a test, in this JVM or as a process. Every wait has a deadline, and
 * fails with the output so far. Closing it ends the command.
 */
public final class Running implements AutoCloseable {
  /** The address that servers bind and clients call: the lab's own, or else loopback. */
  public static final String HOST = System.getenv().getOrDefault("RDMA_ADDR", "127.0.0.1");

  private static final Duration DEADLINE = Duration.ofMinutes(2);

  private final Transcript out = new Transcript();
  private final Transcript err = new Transcript();
  private final StopSignal stop = new StopSignal();
  private final List<String> words;
  private Process process;
  private CompletableFuture<Integer> exitCode;

  private Running(List<String> words) {
    this.words = words;
  }

  /** Starts a command in this JVM. Words are split at spaces; a {@link Path} stays whole. */
  public static Running inJvm(Object... arguments) {
    var running = new Running(split(arguments));
    return running.start(console -> Main.run(console, running.words.toArray(String[]::new)));
  }

  /** Starts a command that the test has made, in this JVM, with the arguments after its name. */
  public static Running tool(Tool tool, Object... arguments) {
    var running = new Running(split(arguments));
    return running.start(
        console -> Launcher.run(tool, console, running.words.toArray(String[]::new)));
  }

  /** Starts a command of the built jar as a process. For tests named {@code *IT}, and the tiers. */
  public static Running jar(Object... arguments) {
    return process(jarCommand(arguments));
  }

  /** Returns what {@link #jar} starts, for a test that sets the folder or the environment. */
  public static ProcessBuilder jarCommand(Object... arguments) {
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    Path jar =
        Path.of(System.getProperty("rdma.root"), "rdma-examples/target/rdma-async-tools.jar");
    var command = new ArrayList<>(List.of(java.toString(), "-jar", jar.toString()));
    command.addAll(split(arguments));
    return new ProcessBuilder(command);
  }

  /** Starts any program. */
  public static Running program(Object... command) {
    return process(new ProcessBuilder(split(command)));
  }

  /** Starts a process. */
  public static Running process(ProcessBuilder builder) {
    var running = new Running(builder.command());
    try {
      running.process = builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    var outCopied = copy(running.process.getInputStream(), running.out);
    var errCopied = copy(running.process.getErrorStream(), running.err);
    return running.endsWith(
        CompletableFuture.allOf(outCopied, errCopied, running.process.onExit())
            .thenApply(_ -> running.process.exitValue()));
  }

  /** Waits until a server that was given port 0 says which port it took. */
  public int port() {
    return Integer.parseInt(awaitErr("(?i)listening on \\S*:(\\d+)\\s").group(1));
  }

  /** Waits for stderr to hold a match. */
  public MatchResult awaitErr(String regex) {
    return await(err, regex);
  }

  /** Waits for stdout to hold a match. */
  public MatchResult awaitOut(String regex) {
    return await(out, regex);
  }

  /** Sends SIGTERM, or does the like in this JVM. */
  public void terminate() {
    if (process == null) {
      stop.request();
    } else {
      // Process.destroy would close the streams, and lose the last words.
      process.toHandle().destroy();
    }
  }

  /** Sends a process a signal by its name: INT, KILL, STOP. */
  public void signal(String name) {
    program("sh", "-c", Path.of("kill -" + name + " " + process.pid())).finish().succeeded();
  }

  /** Waits for the end. */
  public Outcome finish() {
    return finishWithin(DEADLINE);
  }

  /** Waits for the end of a program that may take longer than a tool does. */
  public Outcome finishWithin(Duration deadline) {
    Integer code =
        exitCode.copy().completeOnTimeout(null, deadline.toSeconds(), TimeUnit.SECONDS).join();
    if (code == null) {
      close();
      throw new AssertionError("still running after " + deadline + ": " + outcome(-1));
    }
    return outcome(code);
  }

  @Override
  public void close() {
    stop.request();
    if (process != null) {
      process.toHandle().destroyForcibly();
    }
    exitCode.copy().completeOnTimeout(-1, 30, TimeUnit.SECONDS).join();
  }

  private Running start(ToIntFunction<Console> command) {
    var console = new Console(new PrintWriter(out, true), new PrintWriter(err, true), stop, false);
    return endsWith(Tasks.start("command", () -> command.applyAsInt(console)));
  }

  private Running endsWith(CompletableFuture<Integer> code) {
    exitCode =
        code.whenComplete(
            (_, _) -> {
              out.close();
              err.close();
            });
    return this;
  }

  private MatchResult await(Transcript transcript, String regex) {
    return transcript
        .await(Pattern.compile(regex), DEADLINE)
        .orElseThrow(() -> new AssertionError("never saw " + regex + ": " + outcome(-1)));
  }

  private Outcome outcome(int code) {
    return new Outcome(String.join(" ", words), code, out.toString(), err.toString());
  }

  private static CompletableFuture<Long> copy(InputStream stream, Transcript transcript) {
    return Tasks.start("output", () -> new InputStreamReader(stream, UTF_8).transferTo(transcript));
  }

  private static List<String> split(Object... arguments) {
    var words = new ArrayList<String>();
    for (Object argument : arguments) {
      if (argument instanceof String text) {
        Pattern.compile(" +").splitAsStream(text).filter(w -> !w.isEmpty()).forEach(words::add);
      } else {
        words.add(argument.toString());
      }
    }
    return words;
  }
}
