import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import io.rdmaasync.netty.RdmaServerSocketChannel;
import io.rdmaasync.netty.RdmaSocketChannel;
import java.util.List;

/** Takes each first step that a program may take with the library, and prints how it fails. */
final class TooOld {
  public static void main(String[] args) {
    for (Runnable step :
        List.<Runnable>of(
            Device::software,
            Device::openOrSoftware,
            RdmaSocketChannel::new,
            RdmaServerSocketChannel::new)) {
      try {
        step.run();
      } catch (RdmaException e) {
        IO.println(e.getMessage());
      }
    }
  }
}
