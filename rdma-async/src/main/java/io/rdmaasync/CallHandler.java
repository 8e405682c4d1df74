package io.rdmaasync;

/** What a {@link CallServer} does for each call. Many calls run at once. */
@FunctionalInterface
public interface CallHandler {
  /**
   * Serves one call, on a virtual thread that runs nothing else meanwhile, and may block. Returning
   * without a {@link Call#reply(byte[]) reply} sends an empty one.
   *
   * <p>The thread is interrupted if the call is cancelled, passes its deadline or loses its
   * connection before the reply. An interrupt closes a {@code FileChannel} that the thread is
   * using, so do not share one between calls. The thread may go on to serve later calls.
   *
   * @throws Exception to fail this call alone. The caller gets the first 1,024 bytes of its text.
   */
  void handle(Call call) throws Exception;
}
