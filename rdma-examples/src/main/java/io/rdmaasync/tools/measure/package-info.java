/**
 * The parts of a measurement that do not depend on the command: the warm-up, the end of a loop, the
 * histogram of latencies, the pattern for {@code --verify}, and the cost in CPU and port errors.
 *
 * <p>The workers read a {@code LoopLimit} while the command's thread sets it, and a {@code Payload}
 * is immutable. Every other object is for one thread at a time. There are no locks.
 */
@NullMarked
package io.rdmaasync.tools.measure;

import org.jspecify.annotations.NullMarked;
