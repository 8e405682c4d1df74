package io.rdmaasync.internal.base;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.provider.ProviderDomain;
import java.util.List;

/** A protection domain: the queue pairs and memory that may be used together. */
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
          return domain;
        });
  }

  /**
   * Stops the queue pairs before the regions. Otherwise one could fail on a revoked key, and report
   * that in place of the close.
   */
  @Override
  protected void onClose(RdmaException cause) {
    children().stream().filter(Resource::closesFirst).forEach(c -> c.beginClose(cause));
  }

  @Override
  protected void release() {
    provider.close();
  }
}
