/**
 * Turns results into tables, JSON, CSV and an HTML page. A result is a {@code Fields}, and a {@code
 * Report} collects and writes a command's results.
 *
 * <p>Nothing here is thread-safe. A report belongs to the thread that runs its end of the command.
 */
@NullMarked
package io.rdmaasync.tools.report;

import org.jspecify.annotations.NullMarked;
