/**
 * What the measuring commands share: their flags, and the loop over the points of a sweep.
 *
 * <p>A <i>point</i> is one combination of settings, and a <i>sweep</i> is all the points of a
 * command line. A <i>trial</i> is one run of a point, on new queue pairs. It consists of
 * <i>passes</i>: several short ones that warm up, and one that is measured. {@code Trial} runs
 * those with any {@code FarEnd}: this program, perftest or rdmapp.
 *
 * <p>Everything here runs on the thread of its {@code Session}. There are no locks.
 */
@NullMarked
package io.rdmaasync.tools.sweep;

import org.jspecify.annotations.NullMarked;
