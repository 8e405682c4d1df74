package io.rdmaasync.tools.cli;

import java.util.List;

/** Commands with one purpose, which the program's help lists under one heading. */
public record CommandGroup(String heading, List<Class<? extends Tool>> commands) {
  /** Returns the commands of all the groups, in order. */
  public static List<Class<? extends Tool>> flatten(List<CommandGroup> groups) {
    return groups.stream().flatMap(group -> group.commands.stream()).toList();
  }
}
