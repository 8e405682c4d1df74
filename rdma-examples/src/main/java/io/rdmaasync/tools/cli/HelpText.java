package io.rdmaasync.tools.cli;

import static picocli.CommandLine.Model.UsageMessageSpec.SECTION_KEY_OPTION_LIST;
import static picocli.CommandLine.Model.UsageMessageSpec.SECTION_KEY_PARAMETER_LIST;

import java.io.PrintWriter;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Member;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.OptionSpec;

/** Prints the list of commands, and the help of one command. */
final class HelpText {
  private static final int WIDTH = 100;
  private static final int MAX_FLAG_WIDTH = 32;

  /** A command's help ends with the definition of each of these terms that it uses. */
  private static final String TERMS =
      """
      queue pair     RDMA's connection: a queue of sends and a queue of receives.
      atomic         An update of 8 bytes of the peer's memory, which its device performs.
      completion     The device's report that an operation has finished.
      poller         The thread that collects completions, and completes their futures.
      GID            The address of a device's port. On Ethernet it is made from an IP address.
      MTU            The most bytes of data in one packet.
      rdma_cm        The kernel's connection manager, which connects queue pairs by IP address.
      traffic class  A packet's priority on Ethernet. It is the DSCP value times 4.
      service level  A packet's priority on InfiniBand.
      NUMA node      A processor socket, with the memory and the devices that are attached to it.
      perftest       The standard RDMA benchmarks, written in C: ib_write_bw and the like.
      rdmapp         An RDMA library for C++, with example programs.
      """;

  private HelpText() {}

  static void printCommands(String program, List<CommandGroup> groups, PrintWriter out) {
    out.println("Usage: " + program + " COMMAND [ARGUMENTS]");
    for (CommandGroup group : groups) {
      out.printf("%n%s:%n", group.heading());
      for (var type : group.commands()) {
        Command command = type.getAnnotation(Command.class);
        out.printf("  %-12s %s%n", command.name(), String.join(" ", command.header()));
      }
    }
    out.println();
    out.println(program + " COMMAND --help shows a command's flags, with examples.");
    out.println("Exit codes: 0 success, 1 failure, 2 bad usage, 3 a missed threshold.");
  }

  static void printCommand(String program, CommandLine parser, PrintWriter out) {
    parser.setCommandName(program + " " + parser.getCommandName());
    var usage = parser.getCommandSpec().usageMessage();
    usage.width(WIDTH).longOptionsMaxWidth(MAX_FLAG_WIDTH).sortOptions(false);
    usage.abbreviateSynopsis(true);
    if (usage.description().length > 0) {
      usage.descriptionHeading("%n");
    }
    usage.sectionMap().remove(SECTION_KEY_PARAMETER_LIST);
    usage.sectionMap().put(SECTION_KEY_OPTION_LIST, HelpText::flags);
    String text = parser.getUsageMessage(Help.Ansi.OFF);
    out.print(text + terms(text));
    out.flush();
  }

  private static String flags(Help help) {
    var text = new StringBuilder();
    for (FlagGroup.Kind kind : FlagGroup.Kind.values()) {
      var options = help.commandSpec().options().stream().filter(o -> groupOf(o) == kind).toList();
      String parameters = kind == FlagGroup.Kind.CONNECTION ? help.parameterList() : "";
      if (!options.isEmpty() || !parameters.isEmpty()) {
        text.append("%n%s:%n".formatted(kind.heading));
        text.append(parameters).append(help.optionListExcludingGroups(options));
      }
    }
    return text.toString();
  }

  private static FlagGroup.Kind groupOf(OptionSpec option) {
    // Only --help is declared by no field or method.
    if (!(option.userObject() instanceof Member member)) {
      return FlagGroup.Kind.OUTPUT;
    }
    FlagGroup group = ((AnnotatedElement) member).getAnnotation(FlagGroup.class);
    if (group == null) {
      group = member.getDeclaringClass().getAnnotation(FlagGroup.class);
    }
    return group == null ? FlagGroup.Kind.WORK : group.value();
  }

  private static String terms(String help) {
    String unwrapped = help.replaceAll("\\s+", " ");
    String used =
        TERMS
            .lines()
            .filter(line -> unwrapped.contains(line.split(" {2}", 2)[0]))
            .map("  %s%n"::formatted)
            .collect(Collectors.joining());
    return used.isEmpty() ? "" : "%nTerms:%n%s".formatted(used);
  }
}
