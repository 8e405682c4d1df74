package io.rdmaasync.glue;

/** The structs of {@code infiniband/verbs.h} that set a device up. */
public final class VerbsStructs {
  private VerbsStructs() {}

  /** {@code struct ibv_device}. */
  public static final class IbvDevice {
    private static final String C = "ibv_device";
    public static final Field TRANSPORT_TYPE = new Field(C, "transport_type", 20, 4);
    public static final Field NAME = new Field(C, "name", 24, 64);
    public static final Field DEV_PATH = new Field(C, "dev_path", 152, 256);
    public static final Field IBDEV_PATH = new Field(C, "ibdev_path", 408, 256);

    private IbvDevice() {}
  }

  /** {@code struct ibv_context}. */
  public static final class Context {
    private static final String C = "ibv_context";
    public static final Field DEVICE = new Field(C, "device", 0, 8);
    public static final Field POLL_CQ = new Field(C, "ops.poll_cq", 96, 8);
    public static final Field REQ_NOTIFY_CQ = new Field(C, "ops.req_notify_cq", 104, 8);
    public static final Field POST_SRQ_RECV = new Field(C, "ops.post_srq_recv", 168, 8);
    public static final Field POST_SEND = new Field(C, "ops.post_send", 208, 8);
    public static final Field POST_RECV = new Field(C, "ops.post_recv", 216, 8);
    public static final Field ASYNC_FD = new Field(C, "async_fd", 268, 4);
    public static final Field NUM_COMP_VECTORS = new Field(C, "num_comp_vectors", 272, 4);

    private Context() {}
  }

  /** {@code struct ibv_device_attr}. */
  public static final class DeviceAttr {
    private static final String C = "ibv_device_attr";
    public static final Struct STRUCT = new Struct(C, 232, true);
    public static final Field MAX_MR_SIZE = new Field(C, "max_mr_size", 80, 8);
    public static final Field VENDOR_ID = new Field(C, "vendor_id", 96, 4);
    public static final Field MAX_QP = new Field(C, "max_qp", 108, 4);
    public static final Field MAX_QP_WR = new Field(C, "max_qp_wr", 112, 4);
    public static final Field MAX_SGE = new Field(C, "max_sge", 120, 4);
    public static final Field MAX_CQE = new Field(C, "max_cqe", 132, 4);
    public static final Field MAX_QP_RD_ATOM = new Field(C, "max_qp_rd_atom", 144, 4);
    public static final Field MAX_QP_INIT_RD_ATOM = new Field(C, "max_qp_init_rd_atom", 156, 4);
    public static final Field ATOMIC_CAP = new Field(C, "atomic_cap", 164, 4);
    public static final Field MAX_SRQ = new Field(C, "max_srq", 212, 4);
    public static final Field MAX_SRQ_WR = new Field(C, "max_srq_wr", 216, 4);
    public static final Field MAX_SRQ_SGE = new Field(C, "max_srq_sge", 220, 4);
    public static final Field PHYS_PORT_CNT = new Field(C, "phys_port_cnt", 227, 1);

    private DeviceAttr() {}
  }

  /** {@code struct ibv_port_attr}. */
  public static final class PortAttr {
    private static final String C = "ibv_port_attr";
    public static final Struct STRUCT = new Struct(C, 128, false);
    public static final Field STATE = new Field(C, "state", 0, 4);
    public static final Field MAX_MTU = new Field(C, "max_mtu", 4, 4);
    public static final Field ACTIVE_MTU = new Field(C, "active_mtu", 8, 4);
    public static final Field GID_TBL_LEN = new Field(C, "gid_tbl_len", 12, 4);
    public static final Field MAX_MSG_SZ = new Field(C, "max_msg_sz", 20, 4);
    public static final Field PKEY_TBL_LEN = new Field(C, "pkey_tbl_len", 32, 2);
    public static final Field LID = new Field(C, "lid", 34, 2);
    public static final Field ACTIVE_WIDTH = new Field(C, "active_width", 43, 1);
    public static final Field ACTIVE_SPEED = new Field(C, "active_speed", 44, 1);
    public static final Field LINK_LAYER = new Field(C, "link_layer", 46, 1);
    public static final Field FLAGS = new Field(C, "flags", 47, 1);

    private PortAttr() {}
  }

  /** {@code struct ibv_gid_entry}. */
  public static final class GidEntryAttr {
    private static final String C = "ibv_gid_entry";
    public static final Struct STRUCT = new Struct(C, 32, true);
    public static final Field GID = new Field(C, "gid", 0, 16);
    public static final Field GID_INDEX = new Field(C, "gid_index", 16, 4);
    public static final Field PORT_NUM = new Field(C, "port_num", 20, 4);
    public static final Field GID_TYPE = new Field(C, "gid_type", 24, 4);
    public static final Field NDEV_IFINDEX = new Field(C, "ndev_ifindex", 28, 4);

    private GidEntryAttr() {}
  }

  /** {@code struct ibv_async_event}. */
  public static final class AsyncEvent {
    private static final String C = "ibv_async_event";
    public static final Struct STRUCT = new Struct(C, 16, true);
    public static final Field ELEMENT = new Field(C, "element", 0, 8);
    public static final Field PORT_NUM = new Field(C, "element.port_num", 0, 4);
    public static final Field EVENT_TYPE = new Field(C, "event_type", 8, 4);

    private AsyncEvent() {}
  }

  /** {@code struct ibv_mr}. */
  public static final class Mr {
    private static final String C = "ibv_mr";
    public static final Field LKEY = new Field(C, "lkey", 36, 4);
    public static final Field RKEY = new Field(C, "rkey", 40, 4);

    private Mr() {}
  }

  /** {@code struct ibv_qp}. */
  public static final class Qp {
    private static final String C = "ibv_qp";
    public static final Field QP_NUM = new Field(C, "qp_num", 52, 4);

    private Qp() {}
  }

  /** {@code struct ibv_comp_channel}. */
  public static final class CompChannel {
    private static final String C = "ibv_comp_channel";
    public static final Field FD = new Field(C, "fd", 8, 4);

    private CompChannel() {}
  }

  /** {@code struct ibv_ah_attr}. */
  public static final class AhAttr {
    private static final String C = "ibv_ah_attr";
    public static final Struct STRUCT = new Struct(C, 32, true);
    public static final Field DGID = new Field(C, "grh.dgid", 0, 16);
    public static final Field SGID_INDEX = new Field(C, "grh.sgid_index", 20, 1);
    public static final Field HOP_LIMIT = new Field(C, "grh.hop_limit", 21, 1);
    public static final Field TRAFFIC_CLASS = new Field(C, "grh.traffic_class", 22, 1);
    public static final Field DLID = new Field(C, "dlid", 24, 2);
    public static final Field SL = new Field(C, "sl", 26, 1);
    public static final Field IS_GLOBAL = new Field(C, "is_global", 29, 1);
    public static final Field PORT_NUM = new Field(C, "port_num", 30, 1);

    private AhAttr() {}
  }

  /** {@code struct ibv_srq_init_attr}. */
  public static final class SrqInitAttr {
    private static final String C = "ibv_srq_init_attr";
    public static final Struct STRUCT = new Struct(C, 24, true);
    public static final Field MAX_WR = new Field(C, "attr.max_wr", 8, 4);
    public static final Field MAX_SGE = new Field(C, "attr.max_sge", 12, 4);

    private SrqInitAttr() {}
  }

  /** {@code struct ibv_qp_init_attr}. */
  public static final class QpInitAttr {
    private static final String C = "ibv_qp_init_attr";
    public static final Struct STRUCT = new Struct(C, 64, true);
    public static final Field SEND_CQ = new Field(C, "send_cq", 8, 8);
    public static final Field RECV_CQ = new Field(C, "recv_cq", 16, 8);
    public static final Field SRQ = new Field(C, "srq", 24, 8);
    public static final Field MAX_SEND_WR = new Field(C, "cap.max_send_wr", 32, 4);
    public static final Field MAX_RECV_WR = new Field(C, "cap.max_recv_wr", 36, 4);
    public static final Field MAX_SEND_SGE = new Field(C, "cap.max_send_sge", 40, 4);
    public static final Field MAX_RECV_SGE = new Field(C, "cap.max_recv_sge", 44, 4);
    public static final Field MAX_INLINE_DATA = new Field(C, "cap.max_inline_data", 48, 4);
    public static final Field QP_TYPE = new Field(C, "qp_type", 52, 4);

    private QpInitAttr() {}
  }

  /** {@code struct ibv_qp_attr}. */
  public static final class QpAttr {
    private static final String C = "ibv_qp_attr";
    public static final Struct STRUCT = new Struct(C, 144, true);
    public static final Field QP_STATE = new Field(C, "qp_state", 0, 4);
    public static final Field PATH_MTU = new Field(C, "path_mtu", 8, 4);
    public static final Field QKEY = new Field(C, "qkey", 16, 4);
    public static final Field RQ_PSN = new Field(C, "rq_psn", 20, 4);
    public static final Field SQ_PSN = new Field(C, "sq_psn", 24, 4);
    public static final Field DEST_QP_NUM = new Field(C, "dest_qp_num", 28, 4);
    public static final Field QP_ACCESS_FLAGS = new Field(C, "qp_access_flags", 32, 4);
    public static final Field AH_ATTR = new Field(C, "ah_attr", 56, 32);
    public static final Field PKEY_INDEX = new Field(C, "pkey_index", 120, 2);
    public static final Field MAX_RD_ATOMIC = new Field(C, "max_rd_atomic", 126, 1);
    public static final Field MAX_DEST_RD_ATOMIC = new Field(C, "max_dest_rd_atomic", 127, 1);
    public static final Field MIN_RNR_TIMER = new Field(C, "min_rnr_timer", 128, 1);
    public static final Field PORT_NUM = new Field(C, "port_num", 129, 1);
    public static final Field TIMEOUT = new Field(C, "timeout", 130, 1);
    public static final Field RETRY_CNT = new Field(C, "retry_cnt", 131, 1);
    public static final Field RNR_RETRY = new Field(C, "rnr_retry", 132, 1);

    private QpAttr() {}
  }
}
