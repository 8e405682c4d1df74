/**
 * The provider for real RDMA devices, on libibverbs and librdmacm.
 *
 * <p>Each {@code Verbs*} class wraps one C object. {@code Discovery} finds the device, {@code
 * GidChoice} the local address, and {@code Transition} moves a queue pair through its states:
 * RESET, INIT (takes receives), RTR (ready to receive) and RTS (ready to send). The {@code Cm*}
 * classes connect through rdma_cm, the kernel's connection manager. {@code Vendor} lists where
 * drivers differ.
 *
 * <p><b>Threads.</b> Callers keep the rules of the {@code provider} package, so posting and polling
 * take no Java lock. Each open device has a thread for its asynchronous events. Once rdma_cm is
 * used, it has one for those events too, and a pool that destroys ids.
 *
 * <p><b>Locks.</b> The monitor of the {@code VerbsProvider} comes before that of the {@code
 * VerbsConnectionManager}. Each {@code CmEndpoint} has a lock for the calls on its id, under which
 * neither monitor is taken: a closing provider holds its own while it waits for the ids to be
 * destroyed.
 */
package io.rdmaasync.internal.verbs;
