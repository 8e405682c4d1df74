package io.rdmaasync.tools.rperf;

import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The keys of RPerf's {@code config.toml}, and the values that each takes. */
enum ConfigKey {
  IS_AGENT("is_agent", Type.FLAG),
  TEST_SWITCH("test_switch", Type.FLAG),
  DEVICE_NAME("device.name", Type.TEXT),
  IB_PORT("device.ib_port", Type.whole(0, 254)),
  SERVER_ADDR("connection.server_addr", Type.TEXT),
  SERVER_PORT("connection.server_port", Type.whole(0, 65535)),
  TEST_TYPE("test.test_type", new Type("\"AckRTT\"", "AckRTT"::equals)),
  MSG_SIZE("test.msg_size", Type.whole(0, ProbeHello.MAX_MESSAGE_BYTES)),
  TX_DEPTH("test.tx_depth", Type.whole(1, 1 << 24)),
  RX_DEPTH("test.rx_depth", Type.whole(1, 1 << 24)),
  ITERATIONS("test.iterations", Type.whole(1, Long.MAX_VALUE)),
  QPS_NUM("test.qps_num", Type.whole(1, 256)),
  CONCURRENT_MSGS("test.concurrent_msgs", Type.whole(1, 4096)),
  DURATION("test.duration", Type.whole(1, 365 * 24 * 3600)),
  BURST_SIZE("test.burst_size", Type.whole(1, Integer.MAX_VALUE)),
  RATE_LIMITER("test.rate_limiter", Type.whole(1, Integer.MAX_VALUE)),
  FILENAME("output.filename", Type.TEXT),
  SHOW_RESULT("output.show_result", Type.FLAG),
  SAMPLE_ENABLED("sample.enabled", Type.FLAG),
  SAMPLE_RATIO("sample.ratio", Type.FRACTION),
  LIMITER("bw_control.limiter", Type.FLAG);

  /** A set of values, and how to tell the user of it. */
  private record Type(String description, Predicate<Object> holds) {
    static final Type FLAG = new Type("true or false", value -> value instanceof Boolean);
    static final Type TEXT =
        new Type("a name in quotes", value -> value instanceof String text && !text.isBlank());
    static final Type FRACTION =
        new Type(
            "a number above 0 and at most 1",
            value -> value instanceof Number n && n.doubleValue() > 0 && n.doubleValue() <= 1);

    static Type whole(long min, long max) {
      return new Type(
          "a whole number from " + min + (max == Long.MAX_VALUE ? "" : " to " + max),
          value -> value instanceof Long number && number >= min && number <= max);
    }
  }

  private final String dotted;

  @SuppressWarnings("ImmutableEnumChecker") // the predicates hold no state
  private final Type type;

  ConfigKey(String dotted, Type type) {
    this.dotted = dotted;
    this.type = type;
  }

  /** Returns the table, if the key is in one, and the name. */
  List<String> path() {
    return List.of(dotted.split("\\."));
  }

  boolean accepts(@Nullable Object value) {
    return value != null && type.holds.test(value);
  }

  String expected() {
    return type.description;
  }

  @Override
  public String toString() {
    return dotted;
  }
}
