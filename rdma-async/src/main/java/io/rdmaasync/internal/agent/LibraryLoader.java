package io.rdmaasync.internal.agent;

import java.net.URL;
import java.net.URLClassLoader;
import java.util.Set;

/**
 * Loads the library from the agent's jar, and everything else as the program's Netty would. So the
 * agent reaches a Netty that is not on the class path, as in a Spring Boot jar, and does not mix
 * with another release of the library that the program brings.
 */
final class LibraryLoader extends URLClassLoader {
  /** The hooks in Netty name these, so there must be only one of each. */
  private static final Set<String> SHARED =
      Set.of(Agent.class.getName(), Detour.class.getName(), FileTarget.class.getName());

  static {
    registerAsParallelCapable();
  }

  LibraryLoader(ClassLoader netty) {
    super(
        "rdma-async-agent",
        new URL[] {Agent.class.getProtectionDomain().getCodeSource().getLocation()},
        netty);
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith("io.rdmaasync.") || SHARED.contains(name)) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      if (loaded != null) {
        return loaded;
      }
      // A class path with this release's library supplies the agent too, but its bindings are in
      // another jar.
      return findResource(name.replace('.', '/') + ".class") == null
          ? super.loadClass(name, resolve)
          : findClass(name);
    }
  }
}
