package io.rdmaasync.internal.base;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.provider.ProviderDomain;
import java.util.List;

/** A protection domain. */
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

  /** Queue pairs stop first, or one might end for a key that was revoked under it. */
  @Override
  protected void onClose(RdmaException cause) {
    children().stream().filter(Resource::closesFirst).forEach(c -> c.beginClose(cause));
  }

  @Override
  protected void release() {
    provider.close();
  }
}
