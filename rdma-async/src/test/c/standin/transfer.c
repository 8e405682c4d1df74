/* Carries requests out: finds the peer, checks keys, moves the bytes, and completes. */
#include "standin.h"

#include <arpa/inet.h>

enum { WAIT = -1 }; /* in place of a status: try again later */

static const enum ibv_wc_opcode wc_opcodes[] = {
    [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
    [IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
    [IBV_WR_SEND] = IBV_WC_SEND,
    [IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
    [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
    [IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
    [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD};

static inline bool permits(struct qp *qp, uint32_t key, uint64_t address, uint64_t length,
                           unsigned access) {
  struct region *region = &regions[key % MAX_REGIONS];
  return key && atomic_load_explicit(&region->key, memory_order_acquire) == key &&
         region->pd == qp->ibv.pd && (region->access & access) == access &&
         length <= region->length && address - region->start <= region->length - length;
}

static inline bool owns(struct qp *qp, const struct ibv_send_wr *wr, unsigned access) {
  for (int i = 0; i < wr->num_sge && !(wr->send_flags & IBV_SEND_INLINE); i++) {
    struct ibv_sge *slice = &wr->sg_list[i];
    if (slice->length && !permits(qp, slice->lkey, slice->addr, slice->length, access)) return false;
  }
  return true;
}

/* Copies bytes into a request's slices, from an offset on. */
static void scatter(const struct ibv_send_wr *wr, uint64_t offset, const char *bytes, uint64_t n) {
  for (struct ibv_sge *slice = wr->sg_list; n; slice++) {
    if (offset >= slice->length) {
      offset -= slice->length;
      continue;
    }
    uint64_t part = n < slice->length - offset ? n : slice->length - offset;
    memmove((char *)slice->addr + offset, bytes, part);
    bytes += part, n -= part, offset = 0;
  }
}

static int run_atomic(struct qp *peer, const struct ibv_send_wr *wr) {
  uint64_t address = wr->wr.atomic.remote_addr, old = wr->wr.atomic.compare_add;
  if (address % 8 || total_length(wr) != 8) return IBV_WC_REM_INV_REQ_ERR;
  if (!permits(peer, wr->wr.atomic.rkey ^ RKEY_BIT, address, 8, IBV_ACCESS_REMOTE_ATOMIC))
    return IBV_WC_REM_ACCESS_ERR;
  if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
    old = atomic_fetch_add((_Atomic uint64_t *)address, old);
  else
    atomic_compare_exchange_strong((_Atomic uint64_t *)address, &old, wr->wr.atomic.swap);
  scatter(wr, 0, (char *)&old, 8);
  return IBV_WC_SUCCESS;
}

/* Does a write, read or atomic. One that fails has changed nothing. */
static inline int run_one_sided(struct qp *qp, struct qp *peer, const struct ibv_send_wr *wr) {
  bool fills = wr->opcode >= IBV_WR_RDMA_READ, atomic = wr->opcode > IBV_WR_RDMA_READ;
  unsigned right = atomic  ? IBV_ACCESS_REMOTE_ATOMIC
                   : fills ? IBV_ACCESS_REMOTE_READ
                           : IBV_ACCESS_REMOTE_WRITE;
  unsigned local = atomic ? IBV_ACCESS_LOCAL_WRITE : fills ? qp->read_access : 0;
  if (!owns(qp, wr, local)) return IBV_WC_LOC_PROT_ERR;
  if (!(peer->attr.qp_access_flags & right) || (fills && !peer->attr.max_dest_rd_atomic))
    return IBV_WC_REM_INV_REQ_ERR;
  if (atomic) return run_atomic(peer, wr);
  uint64_t address = wr->wr.rdma.remote_addr, length = total_length(wr);
  if (length && !permits(peer, wr->wr.rdma.rkey ^ RKEY_BIT, address, length, right))
    return IBV_WC_REM_ACCESS_ERR;
  for (int i = 0; i < wr->num_sge; address += wr->sg_list[i++].length) {
    void *local = (void *)wr->sg_list[i].addr, *remote = (void *)address;
    memmove(fills ? local : remote, fills ? remote : local, wr->sg_list[i].length);
  }
  return IBV_WC_SUCCESS;
}

static inline void succeed(struct qp *qp, const struct ibv_send_wr *wr, uint32_t ordinal) {
  if (!qp->signal_all && !(wr->send_flags & IBV_SEND_SIGNALED)) return;
  struct ibv_wc wc = {
      .wr_id = wr->wr_id, .opcode = wc_opcodes[wr->opcode], .qp_num = qp->ibv.qp_num};
  complete(qp->ibv.send_cq, &wc, qp, ordinal);
}

static void fail(struct qp *qp, bool is_send, struct request *request, int status) {
  struct ibv_wc wc;
  memset(&wc, knobs.scramble ? 0xa7 : 0, sizeof wc);
  wc.wr_id = request->wr.wr_id;
  wc.status = status;
  wc.qp_num = qp->ibv.qp_num;
  struct device *device = device_of(qp->ibv.context);
  bool flushed = status == IBV_WC_WR_FLUSH_ERR;
  wc.vendor_err = flushed ? 0 : device->vendor_error;
  if (flushed && knobs.omit_flushes) return;
  struct ibv_cq *cq = is_send ? qp->ibv.send_cq : qp->ibv.recv_cq;
  struct qp *sender = is_send ? qp : NULL;
  uint32_t ordinal = is_send ? request->ordinal : 0;
  if (flushed && device->flush_delay_ns)
    complete_late(cq, &wc, sender, ordinal, device->flush_delay_ns);
  else
    complete(cq, &wc, sender, ordinal);
}

bool finish_at_once(struct qp *qp, const struct ibv_send_wr *wr, uint32_t ordinal) {
  struct qp *peer = qp->peer;
  bool one_sided = wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode >= IBV_WR_RDMA_READ;
  if (!one_sided || !peer || qp->sends.length || knobs.hold || knobs.dead_path ||
      qp->state == IBV_QPS_ERR || peer->state == IBV_QPS_ERR ||
      run_one_sided(qp, peer, wr) != IBV_WC_SUCCESS)
    return false;
  succeed(qp, wr, ordinal);
  return true;
}

static struct port *port_of(struct qp *qp) {
  return &device_of(qp->ibv.context)->port[qp->attr.port_num];
}

static bool is_ipv4(const union ibv_gid *gid) { return IN6_IS_ADDR_V4MAPPED(gid->raw); }

/* Returns whether packets that are addressed in this way arrive at the peer's port. */
static bool leads_to(struct qp *qp, const struct ibv_ah_attr *way, struct qp *peer) {
  struct port *here = port_of(qp), *there = port_of(peer);
  const union ibv_gid *source = &here->gids[way->grh.sgid_index].gid;
  if (knobs.dead_path || here->infiniband != there->infiniband) return false;
  if (here->infiniband && way->dlid != there->lid) return false;
  uint16_t ours = here->pkeys[qp->attr.pkey_index], theirs = there->pkeys[peer->attr.pkey_index];
  if ((ours ^ theirs) & ~FULL_MEMBER || !((ours | theirs) & FULL_MEMBER)) return false;
  if (!way->is_global) return !memcmp(source, &there->gids[0].gid, 8);
  for (int i = 0; i < MAX_GIDS; i++)
    if (!memcmp(&there->gids[i].gid, &way->grh.dgid, 16))
      return is_ipv4(source) == is_ipv4(&way->grh.dgid);
  return false;
}

static struct queue *receives_of(struct qp *qp) {
  return qp->ibv.srq ? &((struct srq *)qp->ibv.srq)->receives : &qp->receives;
}

/* Finishes the peer's next receive, which must be there. Returns the sender's status. */
static int deliver(struct qp *qp, struct qp *peer, const struct ibv_send_wr *wr, const char *grh) {
  struct request *receive = dequeue(receives_of(peer));
  bool written = wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
  uint64_t offset = qp->ibv.qp_type == IBV_QPT_UD ? GRH_BYTES : 0;
  uint64_t length = offset + total_length(wr);
  bool fits = written || length <= total_length(&receive->wr);
  if (!fits || (!written && !owns(peer, &receive->wr, IBV_ACCESS_LOCAL_WRITE))) {
    fail(peer, false, receive, fits ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_LEN_ERR);
    free(receive);
    enter_error(peer);
    return fits ? IBV_WC_REM_OP_ERR : IBV_WC_REM_INV_REQ_ERR;
  }
  if (grh) scatter(&receive->wr, 0, grh, GRH_BYTES);
  for (int i = 0; i < wr->num_sge && !written; offset += wr->sg_list[i++].length)
    scatter(&receive->wr, offset, (char *)wr->sg_list[i].addr, wr->sg_list[i].length);
  bool immediate = wr->opcode != IBV_WR_SEND;
  if (immediate) last_immediate = ntohl(wr->imm_data);
  struct ibv_wc wc = {
      .wr_id = receive->wr.wr_id, .opcode = written ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
      .byte_len = length, .imm_data = immediate ? wr->imm_data : 0xa7a7a7a7,
      .qp_num = peer->ibv.qp_num, .src_qp = qp->ibv.qp_num,
      .slid = port_of(qp)->infiniband ? port_of(qp)->lid : 0xc123, /* undefined on Ethernet */
      .wc_flags = (immediate ? IBV_WC_WITH_IMM : 0) | (grh ? IBV_WC_GRH : 0) | knobs.extra_wc_flags};
  complete(peer->ibv.recv_cq, &wc, NULL, 0);
  free(receive);
  return IBV_WC_SUCCESS;
}

/* Fills a zeroed routing header: an IPv6 header, or 20 unused bytes and an IPv4 header. */
static void write_grh(char *grh, const union ibv_gid *source, const union ibv_gid *destination) {
  int skipped = is_ipv4(source) ? 12 : 0, length = 16 - skipped;
  grh[skipped ? 20 : 0] = skipped ? 0x45 : 0x60;
  memcpy(grh + GRH_BYTES - 2 * length, source->raw + skipped, length);
  memcpy(grh + GRH_BYTES - length, destination->raw + skipped, length);
}

static int run_datagram(struct qp *qp, const struct ibv_send_wr *wr) {
  struct ah *ah = (struct ah *)wr->wr.ud.ah;
  if (refusal(&ah->life, "a datagram's send")) return IBV_WC_LOC_QP_OP_ERR;
  if (!owns(qp, wr, 0)) return IBV_WC_LOC_PROT_ERR;
  if (total_length(wr) > 128u << port_of(qp)->mtu) return IBV_WC_LOC_LEN_ERR;
  struct qp *peer = find_qp(wr->wr.ud.remote_qpn);
  if (peer && peer->ibv.qp_type == IBV_QPT_UD && peer->state == IBV_QPS_RTS &&
      peer->attr.qkey == wr->wr.ud.remote_qkey && leads_to(qp, &ah->attr, peer) &&
      receives_of(peer)->length) {
    char grh[GRH_BYTES] = {0};
    write_grh(grh, &port_of(qp)->gids[ah->attr.grh.sgid_index].gid, &ah->attr.grh.dgid);
    deliver(qp, peer, wr, ah->attr.is_global ? grh : NULL);
  }
  return IBV_WC_SUCCESS;
}

/* Returns success if the two ends were given each other's addresses and the same settings. */
static int check_path(struct qp *qp, struct qp *peer) {
  if (!peer || peer->state == IBV_QPS_ERR)
    return is_iwarp(qp) ? IBV_WC_WR_FLUSH_ERR : IBV_WC_RETRY_EXC_ERR;
  if (is_iwarp(qp)) return IBV_WC_SUCCESS;
  if (!leads_to(qp, &qp->attr.ah_attr, peer)) return IBV_WC_RETRY_EXC_ERR;
  if (peer->state < IBV_QPS_RTR) return WAIT;
  if (peer->attr.dest_qp_num != qp->ibv.qp_num || peer->attr.rq_psn != qp->attr.sq_psn ||
      peer->attr.path_mtu != qp->attr.path_mtu || !leads_to(peer, &peer->attr.ah_attr, qp))
    return IBV_WC_RETRY_EXC_ERR;
  return IBV_WC_SUCCESS;
}

static int run_reliable(struct qp *qp, const struct ibv_send_wr *wr) {
  struct qp *peer = find_qp(qp->attr.dest_qp_num);
  int path = check_path(qp, peer);
  if (path != IBV_WC_SUCCESS) return path;
  qp->peer = peer;
  bool sends = wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM;
  bool needs_receive = sends || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
  if (sends && !owns(qp, wr, 0)) return IBV_WC_LOC_PROT_ERR;
  if (needs_receive && !receives_of(peer)->length) peer->starved = true;
  if (needs_receive && !receives_of(peer)->length) {
    if (!is_iwarp(qp)) return qp->attr.rnr_retry == 7 ? WAIT : IBV_WC_RNR_RETRY_EXC_ERR;
    enter_error(peer);
    return IBV_WC_SUCCESS; /* it has left, and has ended the connection */
  }
  int status = sends ? IBV_WC_SUCCESS : run_one_sided(qp, peer, wr);
  if (status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR) {
    enum ibv_event_type type =
        status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR;
    raise_event(peer->ibv.context,
                (struct ibv_async_event){.element.qp = &peer->ibv, .event_type = type});
    enter_error(peer);
  }
  return status == IBV_WC_SUCCESS && needs_receive ? deliver(qp, peer, wr, NULL) : status;
}

/* What is queued is flushed by the next progress(). */
void enter_error(struct qp *qp) {
  if (knobs.linger && qp->state != IBV_QPS_ERR && qp->ibv.srq && receives_of(qp)->length)
    enqueue(&qp->receives, dequeue(receives_of(qp)));
  qp->state = IBV_QPS_ERR;
  wait_for_posters();
  if (!is_iwarp(qp)) return;
  /* The TCP connection ends, and the other end with it. */
  report_disconnection(qp);
  struct qp *peer = find_qp(qp->attr.dest_qp_num);
  if (peer && peer->state != IBV_QPS_ERR) enter_error(peer);
}

/* Finishes what can be finished, and returns whether that broke a queue pair. */
static bool advance(struct qp *qp) {
  bool was_good = qp->state != IBV_QPS_ERR;
  for (struct request *request; (request = qp->sends.first);) {
    int status = qp->state == IBV_QPS_ERR        ? IBV_WC_WR_FLUSH_ERR
                 : knobs.hold                    ? WAIT
                 : qp->ibv.qp_type == IBV_QPT_UD ? run_datagram(qp, &request->wr)
                                                 : run_reliable(qp, &request->wr);
    if (status == WAIT) break;
    if (status == IBV_WC_SUCCESS)
      succeed(qp, &request->wr, request->ordinal);
    else
      fail(qp, true, request, status);
    if (status != IBV_WC_SUCCESS && qp->state != IBV_QPS_ERR) enter_error(qp);
    spin_lock(&qp->lock);
    free(dequeue(&qp->sends));
    spin_unlock(&qp->lock);
  }
  bool broke = was_good && qp->state == IBV_QPS_ERR;
  if (qp->state != IBV_QPS_ERR || (qp->ibv.srq && knobs.linger)) return broke;
  for (struct request *receive; (receive = dequeue(&qp->receives)); free(receive))
    fail(qp, false, receive, IBV_WC_WR_FLUSH_ERR);
  if (qp->ibv.srq && !qp->said_last) {
    qp->said_last = true;
    raise_event(qp->ibv.context, (struct ibv_async_event){
        .element.qp = &qp->ibv, .event_type = IBV_EVENT_QP_LAST_WQE_REACHED});
  }
  return broke;
}

void progress(struct qp *qp) {
  if (advance(qp)) progress_all();
}

void progress_all(void) {
  for (bool again = true; again;) {
    again = false;
    for (struct qp *qp = queue_pairs; qp; qp = qp->next) again |= advance(qp);
  }
}
