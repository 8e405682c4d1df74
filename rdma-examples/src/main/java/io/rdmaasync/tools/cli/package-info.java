/**
 * What every command needs: parsing of flags and values, help, progress, Ctrl-C and exit codes.
 *
 * <p>A command runs on the thread that launches it, and the shutdown hook sets its {@code
 * StopSignal}, which any thread may use. {@code Progress} is for one thread at a time. There are no
 * locks.
 */
@NullMarked
package io.rdmaasync.tools.cli;

import org.jspecify.annotations.NullMarked;
