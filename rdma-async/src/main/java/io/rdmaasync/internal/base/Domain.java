<<<<<<< Updated upstream
package io.rdmaasync.internal.engine;
=======
package io.rdmaasync.internal.base;
>>>>>>> Stashed changes

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.provider.ProviderDomain;
import java.util.List;

/** A protection domain. */
<<<<<<< Updated upstream
final class Domain extends Resource {
  final Port port;
  final ProviderDomain provider;

  private Domain(Port port) {
    super("protection domain of " + port.info.name());
    this.port = port;
    this.provider = port.provider.createDomain();
  }

  static Domain create(Port port) {
    return port.use(
        () -> {
          var domain = new Domain(port);
          domain.attachTo(List.of(port));
=======
public final class Domain extends Resource {
  public final OpenDevice device;
  public final ProviderDomain provider;

  private Domain(OpenDevice device) {
    super("protection domain of " + device.info.name());
    this.device = device;
    this.provider = device.provider.createDomain();
  }

  public static Domain create(OpenDevice device) {
    return device.use(
        () -> {
          var domain = new Domain(device);
          domain.attachTo(List.of(device));
>>>>>>> Stashed changes
          return domain;
        });
  }

  /** Queue pairs stop first, or one might end for a key that was revoked under it. */
  @Override
<<<<<<< Updated upstream
  void onClose(RdmaException cause) {
    children().stream().filter(QueueOwner.class::isInstance).forEach(c -> c.beginClose(cause));
  }

  @Override
  void release() {
=======
  protected void onClose(RdmaException cause) {
    children().stream().filter(Resource::closesFirst).forEach(c -> c.beginClose(cause));
  }

  @Override
  protected void release() {
>>>>>>> Stashed changes
    provider.close();
  }
}
