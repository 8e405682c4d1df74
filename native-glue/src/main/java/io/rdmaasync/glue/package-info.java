/**
 * Bindings to libibverbs, librdmacm and the C library, without policy. Every restricted call of the
 * foreign-function API is here.
 *
 * <p>A pointer is a {@code long}, so that no call on the data path allocates a segment or checks a
 * scope. Nothing here checks a pointer either: the caller must know that it is still valid. {@link
 * io.rdmaasync.glue.Library#require} must have passed before any other class is used, except for
 * {@link io.rdmaasync.glue.Scheduler}.
 *
 * <p>Struct offsets and constants are written out by hand. {@code LayoutTest} has the C compiler
 * check every static {@link io.rdmaasync.glue.Struct} and {@link io.rdmaasync.glue.Field}, and
 * every constant of a class named {@code *Constants}.
 *
 * <p><b>Threads and locks.</b> The package starts no threads and has no locks. Any thread may call
 * it, under the rules of the C function. A {@link io.rdmaasync.glue.Scratch} belongs to the thread
 * that made it. A call that blocks in C keeps a virtual thread's carrier.
 */
package io.rdmaasync.glue;
