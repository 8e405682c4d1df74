package io.rdmaasync.tools.report;

import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A JSON object that is being built or was parsed: a result, a row of a table, or a message between
 * two ends. Keys keep their order. Values may come from a peer, so the getters check type and
 * range, and throw {@link IllegalArgumentException}.
 */
public final class Fields {
  private final Map<String, Object> values = new LinkedHashMap<>();

  /** Returns a copy of a map with strings for keys. */
  public static Fields of(Map<?, ?> map) {
    var fields = new Fields();
    map.forEach((key, value) -> fields.put(String.valueOf(key), value));
    return fields;
  }

  /**
   * Sets a string, number, boolean, map, {@code Fields} or a collection of those. Null, and a
   * number that is not finite, leave the key out.
   */
  public Fields put(String key, @Nullable Object value) {
    if (value == null || (value instanceof Double number && !Double.isFinite(number))) {
      values.remove(key);
    } else {
      values.put(key, plain(value));
    }
    return this;
  }

  /** Sets all the other's keys. */
  public Fields putAll(Fields other) {
    values.putAll(other.values);
    return this;
  }

  /** Removes all keys. */
  public Fields clear() {
    values.clear();
    return this;
  }

  private static Object plain(Object value) {
    return switch (value) {
      case Fields fields -> fields.asMap();
      case Collection<?> items ->
          items.stream().map(item -> item == null ? "null" : plain(item)).toList();
      default -> value;
    };
  }

  /** Returns a view that {@link Json} can write. */
  public Map<String, Object> asMap() {
    return Collections.unmodifiableMap(values);
  }

  /** Returns whether the key is set. */
  public boolean has(String key) {
    return values.containsKey(key);
  }

  /** Returns a string. */
  public String text(String key) {
    return get(key, String.class, "text");
  }

  /** Returns a boolean. */
  public boolean flag(String key) {
    return get(key, Boolean.class, "true or false");
  }

  /** Returns any finite number. */
  public double number(String key) {
    return get(key, Number.class, "a number").doubleValue();
  }

  /** Returns a whole number that is not negative. */
  public long count(String key) {
    return integer(key, 0, Long.MAX_VALUE);
  }

  /** Returns a whole number within bounds. */
  public long integer(String key, long min, long max) {
    return whole(key, values.get(key), min, max);
  }

  /** Returns a list of at most {@code most} whole numbers that are not negative. */
  public long[] counts(String key, int most) {
    return items(key, most).stream().mapToLong(n -> whole(key, n, 0, Long.MAX_VALUE)).toArray();
  }

  /** Returns a nested object. */
  public Fields object(String key) {
    return of(get(key, Map.class, "an object"));
  }

  /** Returns a list of at most {@code most} objects. */
  public List<Fields> objects(String key, int most) {
    return items(key, most).stream()
        .map(item -> of(cast(key, item, Map.class, "a list of objects")))
        .toList();
  }

  /** Returns a list of objects that this process made. */
  public List<Fields> objects(String key) {
    return objects(key, Integer.MAX_VALUE);
  }

  /** See {@link #put(String, Object)}. */
  public Fields put(Key key, @Nullable Object value) {
    return put(key.id(), value);
  }

  /** Returns a value of any type, or null if the key is not set. */
  public @Nullable Object get(Key key) {
    return values.get(key.id());
  }

  /** See {@link #has(String)}. */
  public boolean has(Key key) {
    return has(key.id());
  }

  /** See {@link #text(String)}. */
  public String text(Key key) {
    return text(key.id());
  }

  /** See {@link #flag(String)}. */
  public boolean flag(Key key) {
    return flag(key.id());
  }

  /** See {@link #number(String)}. */
  public double number(Key key) {
    return number(key.id());
  }

  /** See {@link #count(String)}. */
  public long count(Key key) {
    return count(key.id());
  }

  /** See {@link #object(String)}. */
  public Fields object(Key key) {
    return object(key.id());
  }

  /** See {@link #objects(String)}. */
  public List<Fields> objects(Key key) {
    return objects(key.id());
  }

  private List<?> items(String key, int most) {
    List<?> items = get(key, List.class, "a list");
    if (items.size() > most) {
      throw new IllegalArgumentException("'" + key + "' must have at most " + most + " items");
    }
    return items;
  }

  private static long whole(String key, @Nullable Object value, long min, long max) {
    if (value instanceof Long || value instanceof Integer) {
      long number = ((Number) value).longValue();
      if (number >= min && number <= max) {
        return number;
      }
    }
    throw new IllegalArgumentException("'" + key + "' must be from " + min + " to " + max);
  }

  private <T> T get(String key, Class<T> type, String what) {
    return cast(key, values.get(key), type, what);
  }

  private static <T> T cast(String key, @Nullable Object value, Class<T> type, String what) {
    if (value == null || !type.isInstance(value)) {
      throw new IllegalArgumentException("'" + key + "' must be " + what);
    }
    return type.cast(value);
  }

  @Override
  public String toString() {
    return Json.write(values);
  }
}
