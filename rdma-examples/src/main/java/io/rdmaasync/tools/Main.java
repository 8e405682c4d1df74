package io.rdmaasync.tools;

import io.rdmaasync.tools.bandwidth.AtomicBw;
import io.rdmaasync.tools.bandwidth.CallBw;
import io.rdmaasync.tools.bandwidth.ReadBw;
import io.rdmaasync.tools.bandwidth.SendBw;
import io.rdmaasync.tools.bandwidth.WriteBw;
import io.rdmaasync.tools.cli.CommandGroup;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.diagnosis.Devices;
import io.rdmaasync.tools.diagnosis.Doctor;
import io.rdmaasync.tools.examples.BlockStoreCommand;
import io.rdmaasync.tools.examples.EchoCommand;
import io.rdmaasync.tools.examples.FileCopyCommand;
import io.rdmaasync.tools.examples.HelloWorldCommand;
import io.rdmaasync.tools.interop.RcPingPong;
import io.rdmaasync.tools.interop.Rping;
import io.rdmaasync.tools.interop.UdPingPong;
import io.rdmaasync.tools.latency.AtomicLat;
import io.rdmaasync.tools.latency.CallLat;
import io.rdmaasync.tools.latency.ReadLat;
import io.rdmaasync.tools.latency.SendLat;
import io.rdmaasync.tools.latency.WriteLat;
import io.rdmaasync.tools.load.Load;
import io.rdmaasync.tools.rperf.Rperf;
import java.util.List;

/** The entry point of {@code bin/rdma-async}, and the list of its commands. */
public final class Main {
  private static final List<CommandGroup> GROUPS =
      List.of(
          new CommandGroup(
              "Measure",
              List.of(
                  SendBw.class,
                  WriteBw.class,
                  ReadBw.class,
                  AtomicBw.class,
                  CallBw.class,
                  SendLat.class,
                  WriteLat.class,
                  ReadLat.class,
                  AtomicLat.class,
                  CallLat.class,
                  Rperf.class)),
          new CommandGroup("Diagnose", List.of(Devices.class, Doctor.class, Load.class)),
          new CommandGroup(
              "Run an example",
              List.of(
                  HelloWorldCommand.class,
                  EchoCommand.class,
                  FileCopyCommand.class,
                  BlockStoreCommand.class)),
          new CommandGroup(
              "Be the peer of a stock tool",
              List.of(RcPingPong.class, UdPingPong.class, Rping.class)));

  private Main() {}

  /** Returns the commands in the order that the help shows them. */
  public static List<Class<? extends Tool>> commands() {
    return CommandGroup.flatten(GROUPS);
  }

  /** Runs a command and exits with its code. */
  public static void main(String[] args) {
    Launcher.runAndExit(console -> run(console, args));
  }

  /** Runs a command in this JVM, and returns its exit code. */
  public static int run(Console console, String... args) {
    return Launcher.run(GROUPS, console, args);
  }
}
