package io.rdmaasync.tools;

import io.rdmaasync.tools.bandwidth.AtomicBw;
import io.rdmaasync.tools.bandwidth.ReadBw;
import io.rdmaasync.tools.bandwidth.SendBw;
import io.rdmaasync.tools.bandwidth.WriteBw;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.diagnosis.Devices;
import io.rdmaasync.tools.diagnosis.Doctor;
import io.rdmaasync.tools.examples.EchoCommand;
import io.rdmaasync.tools.examples.FileCopyCommand;
import io.rdmaasync.tools.examples.HelloWorldCommand;
import io.rdmaasync.tools.interop.RcPingPong;
import io.rdmaasync.tools.interop.Rping;
import io.rdmaasync.tools.interop.UdPingPong;
import io.rdmaasync.tools.latency.AtomicLat;
import io.rdmaasync.tools.latency.ReadLat;
import io.rdmaasync.tools.latency.SendLat;
import io.rdmaasync.tools.latency.WriteLat;
import io.rdmaasync.tools.load.Load;
import io.rdmaasync.tools.rperf.Rperf;
import java.util.ArrayList;
import java.util.List;

/** The entry point of {@code bin/rdma-async}, and the list of its commands. */
public final class Main {
  private Main() {}

  /** Returns the commands in the order that the help shows them. */
  public static List<Class<? extends Tool>> commands() {
    var commands = new ArrayList<Class<? extends Tool>>();
    // Examples
    commands.add(HelloWorldCommand.class);
    commands.add(EchoCommand.class);
    commands.add(FileCopyCommand.class);

    // Bandwidth and latency
    commands.add(SendBw.class);
    commands.add(WriteBw.class);
    commands.add(ReadBw.class);
    commands.add(AtomicBw.class);
    commands.add(SendLat.class);
    commands.add(WriteLat.class);
    commands.add(ReadLat.class);
    commands.add(AtomicLat.class);

    // Load and diagnosis
    commands.add(Rperf.class);
    commands.add(Load.class);
    commands.add(Devices.class);
    commands.add(Doctor.class);

    // Partners for stock tools
    commands.add(RcPingPong.class);
    commands.add(UdPingPong.class);
    commands.add(Rping.class);

    return commands;
  }

  /** Runs a command and exits with its code. */
  public static void main(String[] args) {
    Launcher.runAndExit(console -> run(console, args));
  }

  /** Runs a command in this JVM, and returns its exit code. */
  public static int run(Console console, String... args) {
    return Launcher.run(commands(), console, args);
  }
}
