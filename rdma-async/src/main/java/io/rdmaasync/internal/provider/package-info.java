/**
 * The interface between the engine and a device, at the level of verbs: create, post, poll. A
 * <em>provider</em> implements it; {@code verbs} and {@code soft} are the two.
 *
 * <p>The engine promises a provider that:
 *
 * <ul>
 *   <li>it closes each object exactly once, after all that was made from it, and makes no call on
 *       it during or after that;
 *   <li>it never posts more than a queue's depth. A request counts until its completion, or a later
 *       one, has been polled;
 *   <li>no completion queue can overrun;
 *   <li>a request's memory stays allocated while the request counts, or until its queue is closed.
 * </ul>
 *
 * <p>A provider reports a failure as an {@link io.rdmaasync.RdmaException} whose message names the
 * cause and the cure.
 *
 * <p><b>Threads and locks.</b> Each interface says which threads may call it. This package has no
 * locks. A provider's own locks come after the engine's in the lock order, and it may hold them
 * while it calls a {@link io.rdmaasync.internal.provider.FaultListener}.
 */
package io.rdmaasync.internal.provider;
