package io.rdmaasync;

import org.jspecify.annotations.Nullable;

/**
 * What all the options classes share: two are equal if their settings are, and one prints the
 * settings that differ from the defaults.
 *
 * <p>The methods are not final, so that the compiler gives each public subclass a bridge to them.
 * Reflection could not call them through this hidden class.
 */
abstract class Options {
  final Settings settings;

  Options(Settings settings) {
    this.settings = settings;
  }

  @Override
  @SuppressWarnings("EqualsGetClass") // every subclass is final, and no two kinds are equal
  public boolean equals(@Nullable Object other) {
    return other instanceof Options that
        && getClass() == that.getClass()
        && settings.equals(that.settings);
  }

  @Override
  public int hashCode() {
    return settings.hashCode();
  }

  @Override
  public String toString() {
    return getClass().getSimpleName() + settings;
  }
}
