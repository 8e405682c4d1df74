package io.rdmaasync.internal.agent;

import io.rdmaasync.internal.connect.PeerList;
import java.lang.instrument.Instrumentation;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What the JVM starts for {@code -javaagent}, and what the hooks in Netty call. */
public final class Agent {
  /** It is named as text, since the system class loader must not load it. */
  private static final String CHANNELS = "io.rdmaasync.netty.AgentChannels";

  private static final Set<String> SAID = ConcurrentHashMap.newKeySet();

  @SuppressWarnings("NullAway.Init") // premain sets it before any hook exists
  private static Instrumentation instrumentation;

  /** A JVM may hold several copies of Netty, and each gets its own copy of the library. */
  private static final ClassValue<Consumer<Object>> LIBRARIES =
      new ClassValue<>() {
        @Override
        protected Consumer<Object> computeValue(Class<?> nettyClass) {
          return loadBeside(nettyClass);
        }
      };

  private Agent() {}

  /** Starts the agent, or ends the JVM if its settings are wrong. */
  public static void premain(@Nullable String arguments, Instrumentation given) {
    try {
      checkSettings(arguments);
    } catch (IllegalArgumentException e) {
      say(String.valueOf(e.getMessage()));
      // An exception would make the JVM abort with a crash report.
      System.exit(1);
    }
    // The flag may be given twice, as in both JAVA_TOOL_OPTIONS and the command.
    if (instrumentation == null) {
      instrumentation = given;
      given.addTransformer(new NettyTransformer());
    }
  }

  private static void checkSettings(@Nullable String arguments) {
    if (arguments != null && !arguments.isEmpty()) {
      throw new IllegalArgumentException(
          "it takes nothing after its jar's name; use -Dio.rdmaasync.peers and -Dio.rdmaasync.device");
    }
    if (PeerList.fromProperty().isEmpty()) {
      throw new IllegalArgumentException(
          "io.rdmaasync.peers is not set; list the subnets that get RDMA, as in -Dio.rdmaasync.peers=10.0.0.0/16");
    }
  }

  /** The hook for a channel that is about to be registered on a loop. */
  public static void registering(Object channel, Class<?> nettyClass) {
    LIBRARIES.get(nettyClass).accept(channel);
  }

  @SuppressWarnings("unchecked") // that class is such a consumer
  private static Consumer<Object> loadBeside(Class<?> nettyClass) {
    var loader = new LibraryLoader(nettyClass.getClassLoader());
    try {
      // AgentSockets needs this package. The program's own classes gain no access to it.
      var opens = Map.of("sun.nio.ch", Set.of(loader.getUnnamedModule()));
      instrumentation.redefineModule(
          Object.class.getModule(), Set.of(), Map.of(), opens, Set.of(), Map.of());
      var constructor = loader.loadClass(CHANNELS).getDeclaredConstructor();
      constructor.setAccessible(true);
      return (Consumer<Object>) constructor.newInstance();
    } catch (ReflectiveOperationException | LinkageError e) {
      Throwable cause = e;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      staysOnTcp(cause.toString());
      return _ -> {};
    }
  }

  /** Says why the program runs as it would without the agent. */
  public static void staysOnTcp(String reason) {
    say("the program stays on TCP, because " + reason);
  }

  /** Writes a line to the standard error, once. The program's logging may not be set up yet. */
  public static void say(String line) {
    if (SAID.add(line)) {
      System.err.println("rdma-async agent: " + line.replaceAll("\\s*\\R\\s*", " "));
    }
  }
}
