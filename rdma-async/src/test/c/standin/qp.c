/* Queue pairs and their states, shared receive queues, and address handles. */
#include "standin.h"

struct qp *queue_pairs;
static struct qp *by_number[MAX_QUEUE_PAIRS];

struct qp *find_qp(uint32_t number) {
  struct qp *qp = by_number[number % MAX_QUEUE_PAIRS];
  return qp && qp->ibv.qp_num == number ? qp : NULL;
}

/* Returns once no request that began without `fabric` is still running. */
void wait_for_posters(void) {
  for (struct qp *qp = queue_pairs; qp; qp = qp->next) {
    spin_lock(&qp->lock);
    spin_unlock(&qp->lock);
  }
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init) {
  if (refusal(LIFE(pd, pd), __func__)) return NULL;
  if (init->srq_context || init->attr.srq_limit) violation("%s: unused members are set", __func__);
  struct device *device = device_of(pd->context);
  if (!device->shared_queues) return fail_with(EOPNOTSUPP);
  if (init->attr.max_wr > device->max_depth || init->attr.max_sge > device->max_slices)
    return fail_with(EINVAL);
  struct srq *srq = CREATE(srq, SRQ);
  srq->ibv = (struct ibv_srq){.context = pd->context, .pd = pd};
  srq->attr = init->attr;
  LIFE(pd, pd)->users++;
  return &srq->ibv;
}

int ibv_destroy_srq(struct ibv_srq *srq) {
  if (end_life(LIFE(srq, srq), __func__)) return errno;
  discard(&((struct srq *)srq)->receives);
  LIFE(pd, srq->pd)->users--;
  return 0;
}

static bool is_valid(struct device *device, const struct ibv_ah_attr *attr) {
  if (attr->src_path_bits || attr->static_rate || attr->grh.flow_label ||
      (!attr->is_global && !is_zero(&attr->grh, sizeof attr->grh)))
    violation("unused members of an ibv_ah_attr are set");
  if (attr->port_num < 1 || attr->port_num > device->ports || attr->sl > 15) return false;
  struct port *port = &device->port[attr->port_num];
  if (!attr->is_global) return port->infiniband && !port->grh_required;
  return attr->grh.sgid_index < MAX_GIDS && !is_zero(&port->gids[attr->grh.sgid_index].gid, 16);
}

static bool is_foreign(struct device *device, const struct ibv_ah_attr *attr) {
  return attr->is_global && device->port[attr->port_num].foreign_gids >> attr->grh.sgid_index & 1;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr) {
  if (refusal(LIFE(pd, pd), __func__)) return NULL;
  if (!is_valid(device_of(pd->context), attr)) return fail_with(EINVAL);
  if (is_foreign(device_of(pd->context), attr)) return fail_with(ENODEV);
  struct ah *ah = CREATE(ah, AH);
  ah->ibv = (struct ibv_ah){.context = pd->context, .pd = pd};
  LIFE(pd, pd)->users++;
  LOCK_FABRIC();
  ah->attr = last_ah = *attr;
  return &ah->ibv;
}

int ibv_destroy_ah(struct ibv_ah *ah) {
  if (end_life(LIFE(ah, ah), __func__)) return errno;
  LIFE(pd, ah->pd)->users--;
  return 0;
}

static void count_uses(struct ibv_qp *qp, int change) {
  LIFE(pd, qp->pd)->users += change;
  LIFE(cq, qp->send_cq)->users += change;
  LIFE(cq, qp->recv_cq)->users += change;
  if (qp->srq) LIFE(srq, qp->srq)->users += change;
}

/* As on ConnectX: each request gets room for the largest header, and for its slices or bytes. */
uint32_t send_ring_bytes(const struct ibv_qp_cap *cap) {
  uint32_t slices = 16 * cap->max_send_sge, bytes = cap->max_inline_data + 4, ring = 64;
  uint32_t request = (192 + (slices > bytes ? slices : bytes) + 63) / 64 * 64;
  while (ring < cap->max_send_wr * request) ring *= 2;
  return ring;
}

/* As on ConnectX: the count and the size of the receives are each a power of two. */
static uint32_t receive_ring_bytes(const struct ibv_qp_cap *cap) {
  uint32_t receive = 16, count = 1;
  while (receive < 16 * cap->max_recv_sge) receive *= 2;
  while (count < cap->max_recv_wr) count *= 2;
  return count * receive;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init) {
  static uint32_t serial = 0x100;
  const char *queue = "a queue in ibv_create_qp";
  if (refusal(LIFE(pd, pd), __func__) || refusal(LIFE(cq, init->send_cq), queue) ||
      refusal(LIFE(cq, init->recv_cq), queue) ||
      (init->srq && refusal(LIFE(srq, init->srq), queue)))
    return NULL;
  if (init->qp_context || (unsigned)init->sq_sig_all > 1)
    violation("%s: unused members are set", __func__);
  struct ibv_qp_cap cap = init->cap;
  struct device *device = device_of(pd->context);
  if (init->qp_type == IBV_QPT_UD && !device->datagrams) return fail_with(EOPNOTSUPP);
  if (cap.max_inline_data > device->max_inline) return fail_with(device->inline_errno);
  if (cap.max_send_wr > device->max_depth || cap.max_recv_wr > device->max_depth ||
      cap.max_send_sge > device->max_slices || cap.max_recv_sge > device->max_slices ||
      (device->sizes_in_blocks && send_ring_bytes(&cap) / 64 > device->max_depth) ||
      (init->qp_type != IBV_QPT_RC && init->qp_type != IBV_QPT_UD))
    return fail_with(EINVAL);
  LOCK_FABRIC();
  if (live[QP] >= MAX_QUEUE_PAIRS) return fail_with(ENOMEM);
  long pages = lock_pages(0, send_ring_bytes(&cap) + receive_ring_bytes(&cap));
  if (pages < 0) return fail_with(ENOMEM);
  do serial = serial % 0xffffff + 1;
  while (by_number[serial % MAX_QUEUE_PAIRS]);
  struct qp *qp = CREATE(qp, QP);
  qp->life.locked_pages = pages;
  qp->ibv = (struct ibv_qp){.context = pd->context, .pd = pd, .send_cq = init->send_cq,
                            .recv_cq = init->recv_cq, .srq = init->srq, .qp_num = serial,
                            .qp_type = init->qp_type};
  qp->cap = cap;
  qp->read_access = IBV_ACCESS_LOCAL_WRITE | (is_iwarp(qp) ? IBV_ACCESS_REMOTE_WRITE : 0);
  qp->signal_all = init->sq_sig_all;
  qp->next = queue_pairs;
  queue_pairs = by_number[serial % MAX_QUEUE_PAIRS] = qp;
  count_uses(&qp->ibv, 1);
  return &qp->ibv;
}

/* The caller holds `fabric`. */
void remove_qp(struct qp *qp) {
  struct qp **link = &queue_pairs;
  qp->state = IBV_QPS_ERR;
  wait_for_posters();
  while (*link != qp) link = &(*link)->next;
  *link = qp->next;
  by_number[qp->ibv.qp_num % MAX_QUEUE_PAIRS] = NULL;
  discard(&qp->sends);
  discard(&qp->receives);
  count_uses(&qp->ibv, -1);
  progress_all();
}

int ibv_destroy_qp(struct ibv_qp *handle) {
  struct qp *qp = (struct qp *)handle;
  if (end_life(&qp->life, __func__)) return errno;
  LOCK_FABRIC();
  if (device_of(handle->context)->keeps_completions &&
      (holds_completion_of(handle->send_cq, qp) || holds_completion_of(handle->recv_cq, qp)))
    violation("%s left a completion, whose poll would read freed memory", __func__);
  remove_qp(qp);
  return 0;
}

/* Returns the attributes that a transition needs, or 0 if there is no such transition. */
static int needed_mask(struct qp *qp, enum ibv_qp_state to) {
  bool reliable = qp->ibv.qp_type == IBV_QPT_RC;
  bool iwarp = is_iwarp(qp);
  if (to == IBV_QPS_ERR) return IBV_QP_STATE;
  if (to != qp->state + 1 && !(to == IBV_QPS_INIT && qp->state == to)) return 0;
  if (iwarp && to == IBV_QPS_RTR) return IBV_QP_STATE | IBV_QP_ACCESS_FLAGS;
  switch (to) {
    case IBV_QPS_INIT:
      return IBV_QP_STATE | IBV_QP_PORT | (iwarp ? 0 : IBV_QP_PKEY_INDEX) |
             (reliable ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
    case IBV_QPS_RTR:
      return IBV_QP_STATE |
             (reliable ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER
                       : 0);
    case IBV_QPS_RTS:
      return IBV_QP_STATE | IBV_QP_SQ_PSN |
             (reliable
                  ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
                  : 0);
    default:
      return 0;
  }
}

/* Moves the attributes in the mask, and so leaves in `from` what should have been zero. */
static void take_attributes(struct ibv_qp_attr *to, struct ibv_qp_attr *from, int mask) {
#define TAKE(bit, member) \
  if (mask & bit) to->member = from->member, memset(&from->member, 0, sizeof from->member)
  TAKE(IBV_QP_STATE, qp_state);
  TAKE(IBV_QP_PORT, port_num);
  TAKE(IBV_QP_PKEY_INDEX, pkey_index);
  TAKE(IBV_QP_ACCESS_FLAGS, qp_access_flags);
  TAKE(IBV_QP_QKEY, qkey);
  TAKE(IBV_QP_AV, ah_attr);
  TAKE(IBV_QP_PATH_MTU, path_mtu);
  TAKE(IBV_QP_DEST_QPN, dest_qp_num);
  TAKE(IBV_QP_RQ_PSN, rq_psn);
  TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
  TAKE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
  TAKE(IBV_QP_SQ_PSN, sq_psn);
  TAKE(IBV_QP_TIMEOUT, timeout);
  TAKE(IBV_QP_RETRY_CNT, retry_cnt);
  TAKE(IBV_QP_RNR_RETRY, rnr_retry);
  TAKE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
}

int ibv_modify_qp(struct ibv_qp *handle, struct ibv_qp_attr *change, int mask) {
  struct qp *qp = (struct qp *)handle;
  if (refusal(&qp->life, __func__)) return errno;
  LOCK_FABRIC();
  struct device *device = device_of(handle->context);
  struct ibv_qp_attr attr = qp->attr, rest;
  take_attributes(&attr, memcpy(&rest, change, sizeof rest), mask);
  if (!is_zero(&rest, sizeof rest)) violation("%s: members outside the mask are set", __func__);
  int optional = attr.qp_state == IBV_QPS_RTR ? IBV_QP_PKEY_INDEX : 0;
  if (!mask || (mask & ~optional) != needed_mask(qp, attr.qp_state) ||
      attr.port_num > device->ports || attr.pkey_index >= MAX_PKEYS ||
      attr.max_rd_atomic > device->read_depth || attr.max_dest_rd_atomic > device->read_depth ||
      attr.path_mtu > device->port[attr.port_num].mtu ||
      (!device->atomics && attr.qp_access_flags & IBV_ACCESS_REMOTE_ATOMIC) ||
      (mask & IBV_QP_AV && !is_valid(device, &attr.ah_attr)))
    return EINVAL;
  if (mask & IBV_QP_AV && is_foreign(device, &attr.ah_attr)) return ENODEV;
  if (mask & IBV_QP_QKEY && attr.qkey >> 31 && knobs.unprivileged) return EPERM;
  if (attr.qp_state == IBV_QPS_ERR) {
    enter_error(qp);
  } else {
    qp->attr = attr;
    qp->state = attr.qp_state;
    if (attr.qp_state == IBV_QPS_RTS) last_connected = attr;
  }
  progress_all();
  return 0;
}
