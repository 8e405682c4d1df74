package io.rdmaasync;

/** What a {@link CallServer} does for each call. Many calls run at once. */
@FunctionalInterface
public interface CallHandler {
  /**
   * Serves one call, on a virtual thread of its own, and may block. It must {@linkplain
   * Call#reply(byte[]) reply}, {@linkplain Call#fail fail} the call, or say that it will
   * {@linkplain Call#replyLater reply later}; otherwise the call fails as {@code HANDLER_FAILED}.
   *
   * <p>A handler that takes long can stop early once its call {@linkplain Call#isCancelled is
   * cancelled}.
   *
   * @throws Exception to fail this call alone, as {@code HANDLER_FAILED}. The server logs it, and
   *     tells the caller nothing of it.
   */
  void handle(Call call) throws Exception;
}
