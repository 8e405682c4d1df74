/**
 * {@code load}, which keeps a link busy with writes and checks every byte. Each direction has a
 * {@code PatternWriter}, which explains the steps, and a {@code PatternChecker}.
 *
 * <p>Each of those runs on a platform thread, and the pattern is made and compared on the common
 * fork-join pool. The command's thread shows progress. The only lock is the monitor of {@code
 * WriteStatistics}, which the poller takes too; nothing blocks under it.
 */
@NullMarked
package io.rdmaasync.tools.load;

import org.jspecify.annotations.NullMarked;
