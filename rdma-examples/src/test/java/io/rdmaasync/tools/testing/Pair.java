package io.rdmaasync.tools.testing;

import java.util.function.Function;

/** How a server and its client ended. */
public record Pair(Outcome server, Outcome client) {
  /** Runs both ends in this JVM. Each is given as a command and its flags. */
  public static Pair inJvm(String server, String client) {
    return of(at -> Running.inJvm(server, at), at -> Running.inJvm(client, at));
  }

  /** Runs the ends that the functions start, given the arguments that say where to meet. */
  public static Pair of(Function<String, Running> server, Function<String, Running> client) {
    try (var listening = server.apply("--bind " + Running.HOST + " 0");
        var calling = client.apply(Running.HOST + " " + listening.port())) {
      Outcome called = calling.finish();
      return new Pair(listening.finish(), called);
    }
  }

  /** Checks that both ends succeeded. */
  public Pair succeeded() {
    try {
      server.succeeded();
      client.succeeded();
    } catch (AssertionError e) {
      throw new AssertionError("server: " + server + "\nclient: " + client, e);
    }
    return this;
  }
}
