package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.report.Fields;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One combination of settings in a sweep. A run that sweeps nothing has one point.
 *
 * @param settings the keys that its result starts with
 * @param farEnd makes a new far end, with new queue pairs and buffers, for each run
 * @param tcp does the same with plain sockets, if those are compared
 */
public record SweepPoint(
    Fields settings, Supplier<FarEnd> farEnd, @Nullable Supplier<FarEnd> tcp) {}
