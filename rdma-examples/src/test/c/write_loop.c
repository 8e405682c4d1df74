/*
 * The C peer of the benchmark: signalled, inline 8-byte writes on a queue pair that is connected to
 * another of the same port, as fast as plain verbs allow. Prints operations a second.
 *
 *   write_loop IN_FLIGHT SECONDS
 *
 * One thread posts and polls, as C programs do.
 */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { DEPTH = 256, POLL_BATCH = 64, POSTS_PER_CLOCK_READ = 4096 };

static struct ibv_cq *cq;
static _Alignas(64) uint64_t memory[16];

static void check(int ok, const char *what) {
  if (ok) return;
  fprintf(stderr, "write_loop: could not %s\n", what);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd) {
  struct ibv_qp *qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){
      .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC,
      .cap = {.max_send_wr = DEPTH, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1,
              .max_inline_data = 64}});
  check(qp != NULL, "create a queue pair");
  return qp;
}

static void connect_qp(struct ibv_qp *qp, struct ibv_qp *peer) {
  struct ibv_qp_attr attr = {
      .qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE};
  check(!ibv_modify_qp(qp, &attr,
                       IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
        "reach INIT");
  attr = (struct ibv_qp_attr){
      .qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_1024, .dest_qp_num = peer->qp_num,
      .min_rnr_timer = 12, .ah_attr = {.is_global = 1, .port_num = 1, .grh.hop_limit = 1}};
  check(!ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid), "read the GID");
  check(!ibv_modify_qp(qp, &attr,
                       IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                           IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
        "reach RTR");
  attr = (struct ibv_qp_attr){
      .qp_state = IBV_QPS_RTS, .timeout = 14, .retry_cnt = 7, .rnr_retry = 7};
  check(!ibv_modify_qp(qp, &attr,
                       IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                           IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC),
        "reach RTS");
}

static inline int poll_once(void) {
  struct ibv_wc completions[POLL_BATCH];
  int count = ibv_poll_cq(cq, POLL_BATCH, completions);
  check(count >= 0, "poll");
  for (int i = 0; i < count; i++) check(completions[i].status == IBV_WC_SUCCESS, "write");
  return count;
}

/* Returns the rate. What is in flight at the end stays so, for the next call to count. */
static double run(struct ibv_qp *qp, struct ibv_send_wr *wr, long in_flight, double seconds) {
  static long posted, seen;
  struct ibv_send_wr *bad;
  long first = seen;
  double start = now(), elapsed;
  do {
    for (int i = 0; i < POSTS_PER_CLOCK_READ; i++) {
      while (posted - seen == in_flight) seen += poll_once();
      wr->wr_id = posted++;
      check(!ibv_post_send(qp, wr, &bad), "post");
    }
  } while ((elapsed = now() - start) < seconds);
  return (seen - first) / elapsed;
}

int main(int argc, char **argv) {
  check(argc == 3, "read the arguments: IN_FLIGHT SECONDS");
  long in_flight = atol(argv[1]);
  double seconds = atof(argv[2]);

  struct ibv_device **devices = ibv_get_device_list(NULL);
  check(devices && devices[0], "find a device");
  struct ibv_context *context = ibv_open_device(devices[0]);
  check(context != NULL, "open the device");
  struct ibv_pd *pd = ibv_alloc_pd(context);
  cq = ibv_create_cq(context, 4096, NULL, NULL, 0);
  check(pd && cq, "create a domain and a completion queue");
  struct ibv_mr *mr =
      (ibv_reg_mr)(pd, memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
  check(mr != NULL, "register memory");
  struct ibv_qp *qp = create_qp(pd), *peer = create_qp(pd);
  connect_qp(qp, peer);
  connect_qp(peer, qp);

  struct ibv_sge source = {.addr = (uintptr_t)memory, .length = 8, .lkey = mr->lkey};
  struct ibv_send_wr wr = {
      .sg_list = &source, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE,
      .send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE,
      .wr.rdma = {.remote_addr = (uintptr_t)&memory[8], .rkey = mr->rkey}};
  run(qp, &wr, in_flight, seconds / 4);
  printf("%.0f\n", run(qp, &wr, in_flight, seconds));
  return 0;
}
