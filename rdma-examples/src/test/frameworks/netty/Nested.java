import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;

/**
 * Runs a program whose Netty is in a class loader of its own, as in a Spring Boot jar. Arguments:
 * the framework's folder, the main class, and its arguments.
 */
public final class Nested {
  private Nested() {}

  public static void main(String[] args) throws Exception {
    var urls = new ArrayList<URL>();
    urls.add(Path.of(args[0], "classes").toUri().toURL());
    try (var jars = Files.list(Path.of(args[0], "jars"))) {
      for (Path jar : jars.toList()) {
        urls.add(jar.toUri().toURL());
      }
    }
    new URLClassLoader(urls.toArray(URL[]::new))
        .loadClass(args[1])
        .getMethod("main", String[].class)
        .invoke(null, (Object) Arrays.copyOfRange(args, 2, args.length));
  }
}
