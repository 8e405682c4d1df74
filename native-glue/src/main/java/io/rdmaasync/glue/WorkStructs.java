package io.rdmaasync.glue;

/** The structs of {@code infiniband/verbs.h} that carry requests and completions. */
public final class WorkStructs {
  private WorkStructs() {}

  /** {@code struct ibv_sge}. */
  public static final class Sge {
    private static final String C = "ibv_sge";
    public static final Struct STRUCT = new Struct(C, 16, true);
    public static final Field ADDR = new Field(C, "addr", 0, 8);
    public static final Field LENGTH = new Field(C, "length", 8, 4);
    public static final Field LKEY = new Field(C, "lkey", 12, 4);

    private Sge() {}
  }

  /** {@code struct ibv_send_wr}. */
  public static final class SendWr {
    private static final String C = "ibv_send_wr";
    public static final Struct STRUCT = new Struct(C, 128, true);
    public static final Field WR_ID = new Field(C, "wr_id", 0, 8);
    public static final Field NEXT = new Field(C, "next", 8, 8);
    public static final Field SG_LIST = new Field(C, "sg_list", 16, 8);
    public static final Field NUM_SGE = new Field(C, "num_sge", 24, 4);
    public static final Field OPCODE = new Field(C, "opcode", 28, 4);
    public static final Field SEND_FLAGS = new Field(C, "send_flags", 32, 4);
    public static final Field IMM_DATA = new Field(C, "imm_data", 36, 4);
    public static final Field REMOTE_ADDR = new Field(C, "wr.rdma.remote_addr", 40, 8);
    public static final Field RKEY = new Field(C, "wr.rdma.rkey", 48, 4);
    public static final Field ATOMIC_REMOTE_ADDR = new Field(C, "wr.atomic.remote_addr", 40, 8);
    public static final Field COMPARE_ADD = new Field(C, "wr.atomic.compare_add", 48, 8);
    public static final Field SWAP = new Field(C, "wr.atomic.swap", 56, 8);
    public static final Field ATOMIC_RKEY = new Field(C, "wr.atomic.rkey", 64, 4);
    public static final Field AH = new Field(C, "wr.ud.ah", 40, 8);
    public static final Field REMOTE_QPN = new Field(C, "wr.ud.remote_qpn", 48, 4);
    public static final Field REMOTE_QKEY = new Field(C, "wr.ud.remote_qkey", 52, 4);

    private SendWr() {}
  }

  /** {@code struct ibv_recv_wr}. */
  public static final class RecvWr {
    private static final String C = "ibv_recv_wr";
    public static final Struct STRUCT = new Struct(C, 32, true);
    public static final Field WR_ID = new Field(C, "wr_id", 0, 8);
    public static final Field NEXT = new Field(C, "next", 8, 8);
    public static final Field SG_LIST = new Field(C, "sg_list", 16, 8);
    public static final Field NUM_SGE = new Field(C, "num_sge", 24, 4);

    private RecvWr() {}
  }

  /** {@code struct ibv_wc}. */
  public static final class Wc {
    private static final String C = "ibv_wc";
    public static final Struct STRUCT = new Struct(C, 48, true);
    public static final Field WR_ID = new Field(C, "wr_id", 0, 8);
    public static final Field STATUS = new Field(C, "status", 8, 4);
    public static final Field OPCODE = new Field(C, "opcode", 12, 4);
    public static final Field VENDOR_ERR = new Field(C, "vendor_err", 16, 4);
    public static final Field BYTE_LEN = new Field(C, "byte_len", 20, 4);
    public static final Field IMM_DATA = new Field(C, "imm_data", 24, 4);
    public static final Field QP_NUM = new Field(C, "qp_num", 28, 4);
    public static final Field SRC_QP = new Field(C, "src_qp", 32, 4);
    public static final Field WC_FLAGS = new Field(C, "wc_flags", 36, 4);
    public static final Field SLID = new Field(C, "slid", 42, 2);

    private Wc() {}
  }
}
