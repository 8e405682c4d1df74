/**
 * What the measuring commands know of perftest: its flags, and its exchange over TCP, by which they
 * can be the other end of {@code ib_write_bw} and the like. docs/interop.md describes the exchange.
 */
package io.rdmaasync.tools.perftest;
