/**
 * The examples as commands. The examples themselves are in {@code src/main/examples}. They have no
 * package there, so that each runs wherever it is copied to, and the build compiles them into this
 * one.
 *
 * <p>Each end runs on a virtual thread, while the command's thread waits for it or for Ctrl-C.
 * There are no locks.
 */
@NullMarked
package io.rdmaasync.tools.examples;

import org.jspecify.annotations.NullMarked;
