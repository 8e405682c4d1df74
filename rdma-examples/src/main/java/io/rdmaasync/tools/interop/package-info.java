/**
 * Peers for the stock tools {@code ibv_rc_pingpong}, {@code ibv_ud_pingpong} and {@code rping},
 * with their flags, wire formats and result lines.
 *
 * <p>Each runs on the command's thread, except that {@code rping -P} serves each client on a
 * virtual thread. Blocking socket calls may get a thread of their own, so that Ctrl-C can end the
 * wait. There are no locks.
 */
@NullMarked
package io.rdmaasync.tools.interop;

import org.jspecify.annotations.NullMarked;
