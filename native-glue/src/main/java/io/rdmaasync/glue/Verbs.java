package io.rdmaasync.glue;

import static io.rdmaasync.glue.Library.VERBS;

/** The exported functions of libibverbs, without their {@code ibv_}. See also {@link DataPath}. */
public final class Verbs {
  private static final Function GET_DEVICE_LIST = VERBS.function("ibv_get_device_list");
  private static final Function FREE_DEVICE_LIST = VERBS.function("ibv_free_device_list");
  private static final Function OPEN_DEVICE = VERBS.function("ibv_open_device");
  private static final Function CLOSE_DEVICE = VERBS.function("ibv_close_device");
  private static final Function QUERY_DEVICE = VERBS.function("ibv_query_device");
  private static final Function QUERY_PORT = VERBS.function("ibv_query_port");
  private static final Function QUERY_GID = VERBS.function("ibv_query_gid");
  private static final Function QUERY_GID_TABLE = VERBS.function("_ibv_query_gid_table");
  private static final Function QUERY_PKEY = VERBS.function("ibv_query_pkey");
  private static final Function GET_ASYNC_EVENT = VERBS.function("ibv_get_async_event");
  private static final Function ACK_ASYNC_EVENT = VERBS.function("ibv_ack_async_event");
  private static final Function ALLOC_PD = VERBS.function("ibv_alloc_pd");
  private static final Function DEALLOC_PD = VERBS.function("ibv_dealloc_pd");
  private static final Function REG_MR = VERBS.function("ibv_reg_mr");
  private static final Function REG_MR_IOVA2 = VERBS.function("ibv_reg_mr_iova2");
  private static final Function DEREG_MR = VERBS.function("ibv_dereg_mr");
  private static final Function CREATE_COMP_CHANNEL = VERBS.function("ibv_create_comp_channel");
  private static final Function DESTROY_COMP_CHANNEL = VERBS.function("ibv_destroy_comp_channel");
  private static final Function CREATE_CQ = VERBS.function("ibv_create_cq");
  private static final Function DESTROY_CQ = VERBS.function("ibv_destroy_cq");
  private static final Function GET_CQ_EVENT = VERBS.function("ibv_get_cq_event");
  private static final Function ACK_CQ_EVENTS = VERBS.function("ibv_ack_cq_events");
  private static final Function CREATE_SRQ = VERBS.function("ibv_create_srq");
  private static final Function DESTROY_SRQ = VERBS.function("ibv_destroy_srq");
  private static final Function CREATE_QP = VERBS.function("ibv_create_qp");
  private static final Function MODIFY_QP = VERBS.function("ibv_modify_qp");
  private static final Function DESTROY_QP = VERBS.function("ibv_destroy_qp");
  private static final Function CREATE_AH = VERBS.function("ibv_create_ah");
  private static final Function DESTROY_AH = VERBS.function("ibv_destroy_ah");

  private Verbs() {}

  public static long getDeviceList(long countOut) throws ErrnoException {
    return GET_DEVICE_LIST.pointer(countOut);
  }

  public static void freeDeviceList(long list) {
    FREE_DEVICE_LIST.plain(list, 0, 0);
  }

  public static long openDevice(long device) throws ErrnoException {
    return OPEN_DEVICE.pointer(device);
  }

  public static void closeDevice(long context) throws ErrnoException {
    CLOSE_DEVICE.status(context);
  }

  public static void queryDevice(long context, long attributesOut) throws ErrnoException {
    QUERY_DEVICE.status(context, attributesOut);
  }

  public static void queryPort(long context, int port, long attributesOut) throws ErrnoException {
    QUERY_PORT.status(context, port, attributesOut);
  }

  public static void queryGid(long context, int port, int index, long gidOut)
      throws ErrnoException {
    QUERY_GID.status(context, port, index, gidOut);
  }

  /** Returns the number of entries, of all ports. Releases before 32 give ENOSYS. */
  public static int queryGidTable(
      long context, long entriesOut, int most, int flags, int entryBytes) throws ErrnoException {
    return QUERY_GID_TABLE.nonNegative(context, entriesOut, most, flags, entryBytes);
  }

  /** Writes the key as two bytes in network order. */
  public static void queryPkey(long context, int port, int index, long keyOut)
      throws ErrnoException {
    QUERY_PKEY.status(context, port, index, keyOut);
  }

  public static void getAsyncEvent(long context, long eventOut) throws ErrnoException {
    GET_ASYNC_EVENT.status(context, eventOut);
  }

  public static void ackAsyncEvent(long event) {
    ACK_ASYNC_EVENT.plain(event, 0, 0);
  }

  public static long allocPd(long context) throws ErrnoException {
    return ALLOC_PD.pointer(context);
  }

  public static void deallocPd(long domain) throws ErrnoException {
    DEALLOC_PD.status(domain);
  }

  public static long regMr(long domain, long address, long bytes, int access)
      throws ErrnoException {
    return REG_MR.pointer(domain, address, bytes, access);
  }

  /**
   * Does {@link #regMr} with optional flags too, which it drops on a kernel that does not know
   * them. Releases before 28 give ENOSYS.
   */
  public static long regMrIova2(long domain, long address, long bytes, int access)
      throws ErrnoException {
    return REG_MR_IOVA2.pointer(domain, address, bytes, address, access);
  }

  public static void deregMr(long region) throws ErrnoException {
    DEREG_MR.status(region);
  }

  public static long createCompChannel(long context) throws ErrnoException {
    return CREATE_COMP_CHANNEL.pointer(context);
  }

  public static void destroyCompChannel(long channel) throws ErrnoException {
    DESTROY_COMP_CHANNEL.status(channel);
  }

  public static long createCq(
      long context, int capacity, long userContext, long channel, int vector)
      throws ErrnoException {
    return CREATE_CQ.pointer(context, capacity, userContext, channel, vector);
  }

  public static void destroyCq(long queue) throws ErrnoException {
    DESTROY_CQ.status(queue);
  }

  /** Returns whether there was an event. */
  public static boolean getCqEvent(long channel, long queueOut, long userContextOut) {
    return GET_CQ_EVENT.plain(channel, queueOut, userContextOut) == 0;
  }

  public static void ackCqEvents(long queue, int count) {
    ACK_CQ_EVENTS.plain(queue, count, 0);
  }

  public static long createSrq(long domain, long attributes) throws ErrnoException {
    return CREATE_SRQ.pointer(domain, attributes);
  }

  public static void destroySrq(long sharedQueue) throws ErrnoException {
    DESTROY_SRQ.status(sharedQueue);
  }

  public static long createQp(long domain, long attributes) throws ErrnoException {
    return CREATE_QP.pointer(domain, attributes);
  }

  public static void modifyQp(long queuePair, long attributes, int mask) throws ErrnoException {
    MODIFY_QP.status(queuePair, attributes, mask);
  }

  public static void destroyQp(long queuePair) throws ErrnoException {
    DESTROY_QP.status(queuePair);
  }

  public static long createAh(long domain, long attributes) throws ErrnoException {
    return CREATE_AH.pointer(domain, attributes);
  }

  public static void destroyAh(long handle) throws ErrnoException {
    DESTROY_AH.status(handle);
  }
}
