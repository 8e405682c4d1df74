package io.rdmaasync.internal.engine;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.internal.Wiring;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.Provider;
import io.rdmaasync.internal.provider.ProviderDomain;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.soft.SoftProvider;
import io.rdmaasync.internal.verbs.PlacedMemory;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Set;

/** The software device, with one method of it or of something that it makes replaced. */
final class FaultyDevice {
  private static final Set<Class<?>> WRAPPED =
      Set.of(
          CompletionChannel.class,
          ProviderDomain.class,
          ProviderRegion.class,
          ProviderQueuePair.class,
          SendChain.class,
          ReceiveChain.class);

  private FaultyDevice() {}

  /** Opens a device on which {@code method}, such as {@code ProviderRegion.close}, throws. */
  static Device open(String method, RuntimeException error) {
    return open(
        method,
        () -> {
          throw error;
        });
  }

  /** Opens a device on which {@code fault}, which may throw, runs before {@code method}. */
  static Device open(String method, Runnable fault) {
    var options = DeviceOptions.defaults();
    var provider = (Provider) wrap(Provider.class, SoftProvider.open(options), method, fault);
    return DeviceHandle.open(provider, options, new PlacedMemory(), Wiring.LAYERS);
  }

  private static Object wrap(Class<?> type, Object target, String failing, Runnable fault) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (_, method, arguments) -> {
          if (failing.equals(type.getSimpleName() + "." + method.getName())) {
            fault.run();
          }
          try {
            Object result = method.invoke(target, arguments);
            Class<?> made = method.getReturnType();
            return WRAPPED.contains(made) ? wrap(made, result, failing, fault) : result;
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }
}
