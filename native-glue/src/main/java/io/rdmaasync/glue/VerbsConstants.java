package io.rdmaasync.glue;

/** The constants of {@code infiniband/verbs.h}, under their C names. */
public final class VerbsConstants {
  public static final int IBV_TRANSPORT_IB = 0;
  public static final int IBV_TRANSPORT_IWARP = 1;
  public static final int IBV_ATOMIC_NONE = 0;
  public static final int IBV_LINK_LAYER_ETHERNET = 2;
  public static final int IBV_QPF_GRH_REQUIRED = 1;
  public static final int IBV_MTU_256 = 1;
  public static final int IBV_MTU_4096 = 5;

  public static final int IBV_PORT_INIT = 2;
  public static final int IBV_PORT_ARMED = 3;
  public static final int IBV_PORT_ACTIVE = 4;
  public static final int IBV_PORT_ACTIVE_DEFER = 5;

  public static final int IBV_GID_TYPE_ROCE_V1 = 1;
  public static final int IBV_GID_TYPE_ROCE_V2 = 2;

  public static final int IBV_ACCESS_LOCAL_WRITE = 1;
  public static final int IBV_ACCESS_REMOTE_WRITE = 2;
  public static final int IBV_ACCESS_REMOTE_READ = 4;
  public static final int IBV_ACCESS_REMOTE_ATOMIC = 8;
  public static final int IBV_ACCESS_RELAXED_ORDERING = 0x100000;

  public static final int IBV_QPT_RC = 2;
  public static final int IBV_QPT_UD = 4;
  public static final int IBV_QPS_INIT = 1;
  public static final int IBV_QPS_RTR = 2;
  public static final int IBV_QPS_RTS = 3;
  public static final int IBV_QPS_ERR = 6;

  public static final int IBV_QP_STATE = 1;
  public static final int IBV_QP_ACCESS_FLAGS = 8;
  public static final int IBV_QP_PKEY_INDEX = 16;
  public static final int IBV_QP_PORT = 32;
  public static final int IBV_QP_QKEY = 64;
  public static final int IBV_QP_AV = 128;
  public static final int IBV_QP_PATH_MTU = 0x100;
  public static final int IBV_QP_TIMEOUT = 0x200;
  public static final int IBV_QP_RETRY_CNT = 0x400;
  public static final int IBV_QP_RNR_RETRY = 0x800;
  public static final int IBV_QP_RQ_PSN = 0x1000;
  public static final int IBV_QP_MAX_QP_RD_ATOMIC = 0x2000;
  public static final int IBV_QP_MIN_RNR_TIMER = 0x8000;
  public static final int IBV_QP_SQ_PSN = 0x10000;
  public static final int IBV_QP_MAX_DEST_RD_ATOMIC = 0x20000;
  public static final int IBV_QP_DEST_QPN = 0x100000;

  public static final int IBV_WR_RDMA_WRITE = 0;
  public static final int IBV_WR_RDMA_WRITE_WITH_IMM = 1;
  public static final int IBV_WR_SEND = 2;
  public static final int IBV_WR_SEND_WITH_IMM = 3;
  public static final int IBV_WR_RDMA_READ = 4;
  public static final int IBV_WR_ATOMIC_CMP_AND_SWP = 5;
  public static final int IBV_WR_ATOMIC_FETCH_AND_ADD = 6;
  public static final int IBV_SEND_SIGNALED = 2;
  public static final int IBV_SEND_INLINE = 8;

  public static final int IBV_WC_SUCCESS = 0;
  public static final int IBV_WC_RECV = 128;
  public static final int IBV_WC_RECV_RDMA_WITH_IMM = 129;
  public static final int IBV_WC_GRH = 1;
  public static final int IBV_WC_WITH_IMM = 2;

  public static final int IBV_EVENT_CQ_ERR = 0;
  public static final int IBV_EVENT_QP_FATAL = 1;
  public static final int IBV_EVENT_QP_REQ_ERR = 2;
  public static final int IBV_EVENT_QP_ACCESS_ERR = 3;
  public static final int IBV_EVENT_DEVICE_FATAL = 8;
  public static final int IBV_EVENT_PORT_ACTIVE = 9;
  public static final int IBV_EVENT_PORT_ERR = 10;
  public static final int IBV_EVENT_PKEY_CHANGE = 12;
  public static final int IBV_EVENT_SRQ_ERR = 14;
  public static final int IBV_EVENT_QP_LAST_WQE_REACHED = 16;

  private VerbsConstants() {}
}
