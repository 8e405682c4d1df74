/**
 * The lifetimes of devices and of all that is made from them.
 *
 * <p>Each thing that a user closes has two parts. The {@link io.rdmaasync.internal.base.Resource}
 * owns the provider's object, and stays reachable from its parents until it is closed. The handle
 * implements the public interface, and only the user holds it, so that dropping it can be noticed.
 *
 * <p>Any thread may call these classes. A resource's lock is taken last, and never two at once.
 */
package io.rdmaasync.internal.base;
