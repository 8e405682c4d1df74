/* Checks requests, and queues those that cannot finish at once. */
#include "standin.h"

void enqueue(struct queue *queue, struct request *request) {
  request->next = NULL;
  spin_lock(&queue->lock);
  *(queue->length++ ? &queue->last->next : &queue->first) = request;
  queue->last = request;
  spin_unlock(&queue->lock);
}

struct request *dequeue(struct queue *queue) {
  spin_lock(&queue->lock);
  struct request *request = queue->first;
  if (request) queue->first = request->next, queue->length--;
  spin_unlock(&queue->lock);
  return request;
}

void discard(struct queue *queue) {
  while (queue->first) free(dequeue(queue));
}

static struct request *copy_of(const struct ibv_send_wr *wr) {
  bool is_inline = wr->send_flags & IBV_SEND_INLINE;
  struct request *request = malloc(sizeof *request + (is_inline ? total_length(wr) : 0));
  request->wr = *wr;
  request->wr.sg_list = request->slices;
  char *bytes = request->inline_bytes;
  for (int i = 0; i < wr->num_sge; i++) {
    struct ibv_sge slice = wr->sg_list[i];
    if (is_inline) {
      slice.addr = (uintptr_t)memcpy(bytes, (void *)slice.addr, slice.length);
      bytes += slice.length;
    }
    request->slices[i] = slice;
  }
  return request;
}

/* Some drivers read the first slice of a request that has none. */
static void check_no_slice(int slices, const struct ibv_sge *first) {
  if (!slices && first && first->length) violation("an empty request points to an old slice");
}

static void check_unused(struct qp *qp, const struct ibv_send_wr *wr) {
  bool atomic = wr->opcode >= IBV_WR_ATOMIC_CMP_AND_SWP;
  bool sends = wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM;
  size_t used = qp->ibv.qp_type == IBV_QPT_UD ? sizeof wr->wr.ud
                : atomic                      ? sizeof wr->wr.atomic
                : sends                       ? 0
                                              : sizeof wr->wr.rdma;
  check_no_slice(wr->num_sge, wr->sg_list);
  if (wr->send_flags & IBV_SEND_INLINE && wr->num_sge > 1)
    violation("some drivers send only the first slice of inline data");
  size_t start = offsetof(struct ibv_send_wr, wr) + used;
  if (!is_zero((const char *)wr + start, sizeof *wr - start))
    violation("ibv_post_send: unused members of opcode %d are set", wr->opcode);
}

static int refuse(const char *what) {
  violation("posted %s", what);
  return EINVAL;
}

/* Takes a place in the send queue, or returns the error. The caller holds the spin lock. */
static inline int admit(struct qp *qp, const struct ibv_send_wr *wr) {
  if (qp->state < IBV_QPS_RTS) return refuse("a send before RTS");
  if (wr->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD) return refuse("an unknown opcode");
  if ((unsigned)wr->num_sge > qp->cap.max_send_sge) return refuse("too many slices");
  if (wr->send_flags & IBV_SEND_INLINE &&
      (wr->opcode >= IBV_WR_RDMA_READ || total_length(wr) > qp->cap.max_inline_data))
    return refuse("inline data that cannot go inline");
  if (knobs.strict) check_unused(qp, wr);
  if (qp->posted - qp->known_retired == qp->cap.max_send_wr) qp->known_retired = qp->retired;
  if (qp->posted - qp->known_retired == qp->cap.max_send_wr)
    return refuse("to a full send queue"), ENOMEM;
  qp->posted++;
  return 0;
}

/* As on MANA: a read takes a header and its slices, in units of 32 bytes. */
static long read_bytes(const struct ibv_send_wr *wr) {
  return wr->opcode == IBV_WR_RDMA_READ ? (16 + 16 * (wr->num_sge ?: 1) + 31) / 32 * 32 : 0;
}

static int admit_read(struct qp *qp, const struct ibv_send_wr *wr) {
  long room = device_of(qp->ibv.context)->read_ring_bytes;
  if (!room) return 0;
  for (struct request *each = qp->sends.first; each; each = each->next)
    room -= read_bytes(&each->wr);
  return read_bytes(wr) > room ? refuse("to a full ring of reads") : 0;
}

static int queue_sends(struct qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  LOCK_FABRIC();
  int error = 0;
  spin_lock(&qp->lock);
  for (; wr && !(error = admit_read(qp, wr) ?: admit(qp, wr)); wr = wr->next) {
    struct request *request = copy_of(wr);
    request->ordinal = qp->posted;
    enqueue(&qp->sends, request);
  }
  spin_unlock(&qp->lock);
  if (error) *bad = wr;
  progress(qp);
  return error;
}

int post_send(struct ibv_qp *handle, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  struct qp *qp = (struct qp *)handle;
  int error = refusal(&qp->life, "ibv_post_send");
  spin_lock(&qp->lock);
  qp->doorbells++;
  for (; !error && wr && !(error = admit(qp, wr)); wr = wr->next)
    if (!finish_at_once(qp, wr, qp->posted)) {
      qp->posted--;
      spin_unlock(&qp->lock);
      return queue_sends(qp, wr, bad);
    }
  spin_unlock(&qp->lock);
  if (error) *bad = wr;
  return error;
}

static int queue_receives(struct queue *queue, uint32_t depth, uint32_t slices,
                          struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  for (; wr; wr = wr->next) {
    if ((unsigned)wr->num_sge > slices) return *bad = wr, refuse("too many slices");
    if (knobs.strict) check_no_slice(wr->num_sge, wr->sg_list);
    if (queue->length == depth) return *bad = wr, refuse("to a full receive queue"), ENOMEM;
    enqueue(queue, copy_of(&(struct ibv_send_wr){
                       .wr_id = wr->wr_id, .sg_list = wr->sg_list, .num_sge = wr->num_sge}));
  }
  return 0;
}

int post_recv(struct ibv_qp *handle, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  struct qp *qp = (struct qp *)handle;
  if (refusal(&qp->life, "ibv_post_recv")) return *bad = wr, errno;
  if (handle->srq || qp->state == IBV_QPS_RESET) return *bad = wr, refuse("a misplaced receive");
  int error = queue_receives(&qp->receives, qp->cap.max_recv_wr, qp->cap.max_recv_sge, wr, bad);
  /* Whoever sets either of these looks at the list afterwards, so one of the two sees the other. */
  if (!qp->starved && qp->state != IBV_QPS_ERR) return error;
  LOCK_FABRIC();
  qp->starved = false;
  struct qp *sender = qp->state == IBV_QPS_ERR ? qp : find_qp(qp->attr.dest_qp_num);
  if (sender) progress(sender);
  return error;
}

int post_srq_recv(struct ibv_srq *handle, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  struct srq *srq = (struct srq *)handle;
  if (refusal(&srq->life, "ibv_post_srq_recv")) return *bad = wr, errno;
  if (device_of(handle->context)->shared_needs_slice)
    for (struct ibv_recv_wr *each = wr; each; each = each->next)
      if (!each->num_sge) violation("posted a shared receive without a slice");
  LOCK_FABRIC();
  int error = queue_receives(&srq->receives, srq->attr.max_wr, srq->attr.max_sge, wr, bad);
  progress_all();
  return error;
}
