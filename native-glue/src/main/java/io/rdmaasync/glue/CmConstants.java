package io.rdmaasync.glue;

/** The constants of {@code rdma/rdma_cma.h}, under their C names. */
public final class CmConstants {
  public static final int RDMA_CM_EVENT_ADDR_RESOLVED = 0;
  public static final int RDMA_CM_EVENT_ADDR_ERROR = 1;
  public static final int RDMA_CM_EVENT_ROUTE_RESOLVED = 2;
  public static final int RDMA_CM_EVENT_ROUTE_ERROR = 3;
  public static final int RDMA_CM_EVENT_CONNECT_REQUEST = 4;
  public static final int RDMA_CM_EVENT_CONNECT_RESPONSE = 5;
  public static final int RDMA_CM_EVENT_CONNECT_ERROR = 6;
  public static final int RDMA_CM_EVENT_UNREACHABLE = 7;
  public static final int RDMA_CM_EVENT_REJECTED = 8;
  public static final int RDMA_CM_EVENT_ESTABLISHED = 9;
  public static final int RDMA_CM_EVENT_DISCONNECTED = 10;
  public static final int RDMA_CM_EVENT_DEVICE_REMOVAL = 11;

  public static final int RDMA_PS_TCP = 0x106;
  public static final int RDMA_OPTION_ID = 0;
  public static final int RDMA_OPTION_ID_TOS = 0;
  public static final int RDMA_OPTION_ID_REUSEADDR = 1;
  public static final int RDMA_OPTION_ID_AFONLY = 2;

  private CmConstants() {}
}
