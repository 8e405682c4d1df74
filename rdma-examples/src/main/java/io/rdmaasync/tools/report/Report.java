package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects a command's results, and writes them in every form that was asked for. */
public final class Report {
  /** The version of the results' keys. Adding a key does not change it. */
  public static final int SCHEMA = 1;

  /**
   * The files hold only the latest results, which bounds the memory of a {@code --forever} server.
   */
  private static final int MAX_KEPT = 4096;

  /** A command's work. */
  public interface Work {
    /** Does it. */
    void run() throws Exception;
  }

  private final Console console;
  private final String command;
  private final MachineFacts machine;
  private final boolean json;
  private final PrintWriter text;
  private final Fields context = new Fields();
  private final Fields origin = new Fields();
  private final Fields settings = new Fields();
  private final List<Fields> pending = new ArrayList<>();
  private final List<Fields> published = new ArrayList<>();
  private final Set<Fields> withoutFigures = Collections.newSetFromMap(new WeakHashMap<>());
  private Function<List<Fields>, List<Section>> sections = _ -> List.of();
  private @Nullable Output csv;
  private @Nullable Output html;
  private @Nullable String csvRows;
  private boolean sweep;

  Report(Console console, String command, MachineFacts machine, boolean json, boolean text) {
    this.machine = machine;
    this.console = console;
    this.command = command;
    this.json = json;
    this.text = text ? console.out() : new PrintWriter(Writer.nullWriter());
  }

  /** Returns a report that goes nowhere, for the second end of a one-process run. */
  public Report discarding() {
    var discarding = new Report(console.silent(), command, machine, false, false);
    discarding.context.putAll(context);
    return discarding;
  }

  void writeTo(@Nullable Output csv, @Nullable Output html) {
    this.csv = csv;
    this.html = html;
  }

  /** Returns the command's name. */
  public String command() {
    return command;
  }

  /** Returns where text for people goes: stdout, or nowhere if another form takes that. */
  public PrintWriter text() {
    return text;
  }

  /** Returns the keys that every later result starts with, that of a failure too. */
  public Fields context() {
    return context;
  }

  /** Returns the name of this host. */
  public String host() {
    return machine.host();
  }

  /** Returns the keys that every later result ends with: this end's GID, and who the peer is. */
  public Fields origin() {
    return origin;
  }

  /** Returns the settings that the HTML page lists, by names meant for people. */
  public Fields settings() {
    return settings;
  }

  /** Sets whether the JSON is a list of results, or one. */
  public void sweep(boolean sweep) {
    this.sweep = sweep;
  }

  /** Gives the CSV a row for each object in a result's list of this name, not one per result. */
  public void csvRows(String list) {
    csvRows = list;
  }

  /** Sets what makes the HTML page's tables and plots from the results with figures, if any. */
  public void sections(Function<List<Fields>, List<Section>> sections) {
    this.sections = sections;
  }

  /** Adds a result, and returns it as it will be written, with its status, time and origin. */
  public Fields add(Fields values) {
    var result =
        new Fields().put(Key.SCHEMA, SCHEMA).put(Key.COMMAND, command).put(Key.STATUS, "ok");
    result
        .putAll(context)
        .putAll(values)
        .put(Key.TIME, Instant.now().truncatedTo(ChronoUnit.SECONDS).toString())
        .put(Key.VERSION, Launcher.version())
        .put(Key.HOST, host())
        .putAll(origin);
    pending.add(result);
    return result;
  }

  /** Marks one result with what is wrong with it. */
  public static void mark(Fields result, ToolException problem) {
    result
        .put(Key.STATUS, problem.kind().status())
        .put(Key.ERROR, TextFormat.oneLine(problem.getMessage()));
  }

  /** Does the work and then writes the results, whether it fails or not. A failure is rethrown. */
  public void run(Work work) {
    guard(work);
    publish();
  }

  /** Does the work, and writes the results only if it fails. The failure is rethrown. */
  public void guard(Work work) {
    try {
      work.run();
    } catch (Exception | OutOfMemoryError e) {
      var failure = ToolException.from(e);
      try {
        publish(failure);
      } catch (ToolException unwritable) {
        console.note(command + ": " + unwritable.getMessage());
      }
      throw failure;
    }
  }

  /** Writes the results that have not been written, and the failure that ended them. */
  public void publish(ToolException failure) {
    String status = failure.kind().status();
    if (pending.stream().noneMatch(result -> result.text(Key.STATUS).equals(status))) {
      if (sweep || pending.isEmpty()) {
        withoutFigures.add(add(new Fields()));
      }
      mark(pending.getLast(), failure);
    }
    publish();
  }

  /** Writes the results that have not been written: one line of JSON, and the files afresh. */
  public void publish() {
    if (pending.isEmpty()) {
      return;
    }
    ToolException unwritten = null;
    // A mistyped flag must not cost the user the files of the run before.
    String badUsage = ToolException.Kind.BAD_USAGE.status();
    if (!pending.stream().allMatch(row -> row.text(Key.STATUS).equals(badUsage))) {
      unwritten = writeFiles();
    }
    if (unwritten != null && pending.getLast().text(Key.STATUS).equals("ok")) {
      mark(pending.getLast(), unwritten);
    }
    if (json) {
      var objects = pending.stream().map(Fields::asMap).toList();
      console.out().println(Json.write(sweep || objects.size() > 1 ? objects : objects.getFirst()));
    }
    pending.clear();
    if (unwritten != null) {
      throw unwritten;
    }
  }

  /** Tries both files, and returns the first failure. */
  private @Nullable ToolException writeFiles() {
    if (csv == null && html == null) {
      return null;
    }
    published.addAll(pending);
    published.subList(0, Math.max(0, published.size() - MAX_KEPT)).clear();
    ToolException csvFailure =
        write(csv, results -> Csv.of(results.stream().flatMap(this::rows).toList()));
    ToolException htmlFailure = write(html, this::page);
    return csvFailure != null ? csvFailure : htmlFailure;
  }

  private String page(List<Fields> results) {
    List<Fields> measured = measured(results);
    return HtmlPage.of(
        command,
        settings,
        machine.details().get(),
        results,
        measured.isEmpty() ? List.of() : sections.apply(measured));
  }

  private List<Fields> measured(List<Fields> results) {
    return results.stream().filter(row -> !withoutFigures.contains(row)).toList();
  }

  /**
   * Writes one output, and returns its failure if any. A run that has measured nothing does not
   * replace the file of an earlier one.
   */
  private @Nullable ToolException write(
      @Nullable Output output, Function<List<Fields>, String> content) {
    try {
      switch (output) {
        case null -> {}
        case Output.Stream stream -> stream.write(content.apply(pending));
        case OutputFile file -> {
          if (!(measured(published).isEmpty() && file.hadContent())) {
            file.write(content.apply(published));
          }
        }
      }
      return null;
    } catch (ToolException e) {
      return e;
    }
  }

  private Stream<Fields> rows(Fields result) {
    return csvRows == null || !result.has(csvRows)
        ? Stream.of(result)
        : result.objects(csvRows).stream().map(row -> new Fields().putAll(result).putAll(row));
  }
}
