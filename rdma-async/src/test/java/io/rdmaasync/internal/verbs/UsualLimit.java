package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Streams;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;

/** A program that holds byte streams under {@code ulimit -l 8192}, with both ends of each. */
final class UsualLimit {
  private static final long LIMIT_BYTES = 8 << 20;

  /** The one right that is kept lets the user read the classes, which may be in root's home. */
  private static final List<String> AS_NOBODY =
      List.of(
          "setpriv",
          "--reuid=65534",
          "--regid=65534",
          "--clear-groups",
          "--inh-caps=-all,+dac_read_search",
          "--ambient-caps=+dac_read_search",
          "--");

  private UsualLimit() {}

  /** Runs it as an ordinary user, and returns its output. */
  static String run(String fabric) {
    var wrapper = new ArrayList<>(List.of("prlimit", "--memlock=" + LIMIT_BYTES));
    if (Processes.shell("id -u").strip().equals("0")) {
      wrapper.addAll(AS_NOBODY);
    }
    return Processes.java(wrapper, true, UsualLimit.class, fabric);
  }

  static String passed(int connections) {
    return connections + " connections have carried their data";
  }

  /** Takes {@code verbs} for 100 connections in the lab, or else makes 50 on the stand-in. */
  public static void main(String[] arguments) throws IOException {
    boolean inLab = arguments[0].equals("verbs");
    int count = inLab ? 100 : 50;
    try (var fabric = Fabric.named(arguments[0])) {
      Device device = fabric.client();
      if (!inLab) {
        new StandIn().tell("set locks_pages 1");
      }
      assertThat(device.status().lockedMemoryLimit()).hasValue(LIMIT_BYTES);
      Refusals.assertRefused(Kind.RESOURCES, () -> device.allocate(2 * LIMIT_BYTES));
      var options =
          ConnectionOptions.defaults().withByteStream().withConnectTimeout(Duration.ofMinutes(1));
      var acceptor = fabric.bind(fabric.server(), options);
      var all = new ArrayList<Streams>();
      while (all.size() < count) {
        all.add(Streams.of(fabric.connect(device, options, acceptor)));
        if (all.size() == 1 && !inLab) {
          all.getFirst().growReceives(); // what it borrows must leave room for the others
        }
      }
      var transfers = new ArrayList<Future<?>>();
      for (Streams streams : all) {
        int bytes = inLab ? 20_000 : 300_000;
        transfers.add(transfer(streams.client(), streams.server(), transfers.size(), bytes));
        transfers.add(transfer(streams.server(), streams.client(), transfers.size(), bytes));
      }
      transfers.forEach(transfer -> await(transfer));
      if (!inLab) {
        all.getLast().growReceives();
      }
      await(transfer(all.getLast().client(), all.getLast().server(), -1, 1 << 20));
      System.out.println(passed(count));
    }
  }

  private static Future<?> transfer(ByteStream from, ByteStream to, int seed, int length) {
    byte[] bytes = pattern(seed, length);
    var writing = Streams.start(() -> from.outputStream().write(bytes));
    return Streams.start(
        () -> {
          assertSame(to.inputStream().readNBytes(length), bytes);
          await(writing);
        });
  }
}
