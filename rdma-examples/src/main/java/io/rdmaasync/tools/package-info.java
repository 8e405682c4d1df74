/**
 * The command-line tools, which use only the library's public API. {@code Main} lists the commands.
 *
 * <p>Each of these packages uses only those before it: {@code cli}, {@code report}, {@code measure}
 * and {@code peer}, {@code perftest}, {@code sweep}. The other packages hold the commands, and do
 * not use each other. docs/tools.md is the manual.
 *
 * <p>A command runs on the thread that calls {@code Main.run}. Each package names the further
 * threads that it starts.
 */
@NullMarked
package io.rdmaasync.tools;

import org.jspecify.annotations.NullMarked;
