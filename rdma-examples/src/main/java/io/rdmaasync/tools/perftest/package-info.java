/**
 * Lets a measuring command be the peer of perftest ({@code ib_write_bw} and the like): its flags,
 * and its exchange over TCP, which docs/wire-formats.md describes.
 *
 * <p>It runs on the command's thread. Each read of the socket is made on a virtual thread, so that
 * a time-out or Ctrl-C can end the wait. There are no locks.
 */
@NullMarked
package io.rdmaasync.tools.perftest;

import org.jspecify.annotations.NullMarked;
