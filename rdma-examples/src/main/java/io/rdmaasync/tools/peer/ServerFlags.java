package io.rdmaasync.tools.peer;

import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Usage;
import picocli.CommandLine.Option;

/** The flag {@code --forever}, as a picocli mixin. */
@FlagGroup(FlagGroup.Kind.CONNECTION)
public final class ServerFlags {
  @Option(
      names = "--forever",
      description = "Server: wait for more clients after each run, until Ctrl-C.")
  private boolean forever;

  /** Returns the plan with these flags. */
  public ConnectionPlan apply(ConnectionPlan plan) {
    Usage.require(
        !forever || plan.role() == ConnectionPlan.Role.SERVER,
        "--forever is for the server, which takes PORT or --server");
    return plan.withForever(forever);
  }
}
