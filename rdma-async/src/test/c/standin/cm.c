/*
 * The calls of librdmacm that the library makes, for queue pairs that their owner moves through
 * their states. Every address is on the first port of the first device.
 *
 * The device's setting `unreported_depths` leaves read depths out of an event, as iWARP drivers do:
 * 1 the responder's of a request, and 2 both of a reply.
 */
#include "standin.h"

#include <fcntl.h>
#include <rdma/rdma_cma.h>

enum {
  REQUEST_BYTES = 56,
  REPLY_BYTES = 196,
  REJECTION_BYTES = 148,
  NO_LISTENER = 8, /* reasons of a rejection */
  BY_CONSUMER = 28,
  ROUTE_ACK_TIMEOUT = 19,
};

struct cm_channel {
  struct rdma_event_channel cm;
  struct life life;
  int writer;
};

struct cm_id {
  struct rdma_cm_id cm;
  struct life life;
  bool listening, accepted;
  struct rdma_conn_param own;
  struct cm_id *peer, *next;
};

struct cm_event {
  struct rdma_cm_event cm;
  char data[256];
};

static struct cm_id *ids;
static struct ibv_context context = {.device = &devices[0].ibv};

static bool on_iwarp(void) { return devices[0].transport == IBV_TRANSPORT_IWARP; }

static in_port_t *port_number(struct cm_id *id) { return &id->cm.route.addr.src_sin.sin_port; }

static struct cm_event *new_event(struct cm_id *id, enum rdma_cm_event_type type, int status) {
  struct cm_event *event = calloc(1, sizeof *event);
  event->cm = (struct rdma_cm_event){.id = &id->cm, .event = type, .status = status};
  return event;
}

/* InfiniBand and RoCE pad the data to the room that their message has. */
static struct cm_event *with_data(struct cm_event *event, const void *data, int length, int room) {
  if (length) memcpy(event->data, data, length);
  event->cm.param.conn.private_data = event->data;
  event->cm.param.conn.private_data_len = on_iwarp() ? length : room;
  return event;
}

static struct cm_event *with_offer(struct cm_event *event, struct rdma_conn_param *peers, int room) {
  event->cm.param.conn.responder_resources = peers->initiator_depth;
  event->cm.param.conn.initiator_depth = peers->responder_resources;
  return with_data(event, peers->private_data, peers->private_data_len, room);
}

static int deliver(struct cm_event *event) {
  if (write(((struct cm_channel *)event->cm.id->channel)->writer, &event, sizeof event) < 0) abort();
  return 0;
}

struct rdma_event_channel *rdma_create_event_channel(void) {
  int ends[2];
  if (refusal(NULL, __func__) || pipe2(ends, O_CLOEXEC)) return NULL;
  struct cm_channel *channel = CREATE(cm_channel, CM_CHANNEL);
  channel->cm.fd = ends[0];
  channel->writer = ends[1];
  return &channel->cm;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel) {
  if (end_life(LIFE(cm_channel, channel), __func__)) return;
  close(((struct cm_channel *)channel)->writer);
  close(channel->fd);
}

static struct cm_id *new_id(struct rdma_event_channel *channel) {
  struct cm_id *id = CREATE(cm_id, CM_ID);
  id->cm = (struct rdma_cm_id){.channel = channel, .verbs = &context, .port_num = 1};
  id->next = ids;
  LIFE(cm_channel, channel)->users++;
  return ids = id;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **out, void *user_context,
                   enum rdma_port_space space) {
  if (refusal(LIFE(cm_channel, channel), __func__)) return -1;
  LOCK_FABRIC();
  *out = &new_id(channel)->cm;
  return 0;
}

/* Parts an id from its peer, which hears of a disconnection or else of a rejection. */
static void part(struct cm_id *id, const void *reason, int length) {
  struct cm_id *peer = id->peer;
  if (!peer) return;
  id->peer = peer->peer = NULL;
  if (!id->accepted) {
    int status = on_iwarp() ? -ECONNREFUSED : BY_CONSUMER;
    deliver(with_data(new_event(peer, RDMA_CM_EVENT_REJECTED, status), reason, length,
                      REJECTION_BYTES));
    return;
  }
  struct qp *peers = find_qp(peer->own.qp_num);
  if (on_iwarp() && peers) enter_error(peers), progress_all();
  deliver(new_event(peer, RDMA_CM_EVENT_DISCONNECTED, 0));
}

/* Tells both ends that the iWARP connection of a failed queue pair has ended. */
void report_disconnection(struct qp *qp) {
  for (struct cm_id *id = ids; id; id = id->next)
    if (id->accepted && id->peer && id->own.qp_num == qp->ibv.qp_num) {
      deliver(new_event(id, RDMA_CM_EVENT_DISCONNECTED, 0));
      deliver(new_event(id->peer, RDMA_CM_EVENT_DISCONNECTED, 0));
      id->peer->peer = NULL;
      id->peer = NULL;
    }
}

static void remove_id(struct cm_id *id) {
  struct cm_id **link = &ids;
  part(id, NULL, 0);
  while (*link != id) link = &(*link)->next;
  *link = id->next;
  LIFE(cm_channel, id->cm.channel)->users--;
}

/* Takes back the new id of a request that nobody has read. */
static void withdraw(struct cm_id *id) {
  id->life.dead = true;
  live[CM_ID]--;
  remove_id(id);
}

int rdma_destroy_id(struct rdma_cm_id *handle) {
  if (end_life(LIFE(cm_id, handle), __func__)) return -1;
  LOCK_FABRIC();
  remove_id((struct cm_id *)handle);
  for (struct cm_id *id = ids; id; id = id->next)
    if (id->cm.context == handle) withdraw(id);
  return 0;
}

int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t length) {
  return refusal(LIFE(cm_id, id), __func__) ? -1 : 0;
}

static void copy_address(struct sockaddr_storage *to, const struct sockaddr *from) {
  memcpy(to, from,
         from->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in));
}

static struct cm_id *listener_on(const struct sockaddr *address) {
  for (struct cm_id *id = ids; id; id = id->next)
    if (id->listening && id->cm.route.addr.src_addr.sa_family == address->sa_family &&
        *port_number(id) == ((const struct sockaddr_in *)address)->sin_port)
      return id;
  return NULL;
}

static void take_free_port(struct cm_id *id) {
  static unsigned serial;
  do *port_number(id) = htons(20000 + serial++ % 40000);
  while (listener_on(&id->cm.route.addr.src_addr));
}

int rdma_bind_addr(struct rdma_cm_id *handle, struct sockaddr *address) {
  struct cm_id *id = (struct cm_id *)handle;
  if (refusal(&id->life, __func__)) return -1;
  LOCK_FABRIC();
  if (listener_on(address)) return errno = EADDRINUSE, -1;
  copy_address(&handle->route.addr.src_storage, address);
  if (!*port_number(id)) take_free_port(id);
  return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog) {
  if (refusal(LIFE(cm_id, id), __func__)) return -1;
  LOCK_FABRIC();
  ((struct cm_id *)id)->listening = true;
  return 0;
}

/* Returns the index of the port's last GID that is of this namespace. */
static int gid_index(void) {
  struct port *port = &devices[0].port[1];
  int index = MAX_GIDS - 1;
  while (index && (is_zero(port->gids[index].gid.raw + 8, 8) || port->foreign_gids >> index & 1))
    index--;
  return index;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to, int millis) {
  if (refusal(LIFE(cm_id, id), __func__)) return -1;
  LOCK_FABRIC();
  struct rdma_addr *ends = &id->route.addr;
  copy_address(&ends->src_storage, from ?: to);
  copy_address(&ends->dst_storage, to);
  take_free_port((struct cm_id *)id);
  ends->addr.ibaddr.sgid = ends->addr.ibaddr.dgid = devices[0].port[1].gids[gid_index()].gid;
  return deliver(new_event((struct cm_id *)id, RDMA_CM_EVENT_ADDR_RESOLVED, 0));
}

int rdma_resolve_route(struct rdma_cm_id *id, int millis) {
  if (refusal(LIFE(cm_id, id), __func__)) return -1;
  return deliver(new_event((struct cm_id *)id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0));
}

int rdma_connect(struct rdma_cm_id *handle, struct rdma_conn_param *offer) {
  struct cm_id *id = (struct cm_id *)handle;
  if (refusal(&id->life, __func__)) return -1;
  LOCK_FABRIC();
  struct cm_id *listener = listener_on(&handle->route.addr.dst_addr);
  if (!listener || listener->life.dead)
    return deliver(new_event(id, RDMA_CM_EVENT_REJECTED, on_iwarp() ? -ECONNREFUSED : NO_LISTENER));
  id->own = *offer;
  struct cm_id *peer = id->peer = new_id(listener->cm.channel);
  peer->peer = id;
  peer->cm.context = listener; /* until the request has been read */
  peer->cm.route.addr = handle->route.addr;
  peer->cm.route.addr.src_storage = handle->route.addr.dst_storage;
  peer->cm.route.addr.dst_storage = handle->route.addr.src_storage;
  struct cm_event *event =
      with_offer(new_event(peer, RDMA_CM_EVENT_CONNECT_REQUEST, 0), offer, REQUEST_BYTES);
  event->cm.listen_id = &listener->cm;
  if (devices[0].unreported_depths == 1) event->cm.param.conn.responder_resources = 0;
  return deliver(event);
}

/* On iWARP the kernel itself makes a queue pair ready to send. */
static void start(struct qp *qp, struct qp *peer, int read_depth) {
  qp->attr.dest_qp_num = peer->ibv.qp_num;
  qp->attr.max_dest_rd_atomic = qp->attr.max_rd_atomic = read_depth;
  qp->state = IBV_QPS_RTS;
}

int rdma_accept(struct rdma_cm_id *handle, struct rdma_conn_param *offer) {
  struct cm_id *id = (struct cm_id *)handle;
  if (refusal(&id->life, __func__)) return -1;
  LOCK_FABRIC();
  if (!id->peer) return errno = ECONNRESET, -1;
  id->own = *offer;
  if (on_iwarp()) {
    struct qp *ours = find_qp(offer->qp_num), *theirs = find_qp(id->peer->own.qp_num);
    if (!ours || !theirs || ours->state == IBV_QPS_ERR || theirs->state == IBV_QPS_ERR)
      return errno = ECONNRESET, -1;
    start(ours, theirs, offer->responder_resources);
    start(theirs, ours, offer->initiator_depth);
    deliver(new_event(id, RDMA_CM_EVENT_ESTABLISHED, 0));
  }
  id->accepted = id->peer->accepted = true;
  struct cm_event *event =
      with_offer(new_event(id->peer, RDMA_CM_EVENT_CONNECT_RESPONSE, 0), offer, REPLY_BYTES);
  if (devices[0].unreported_depths == 2)
    event->cm.param.conn.responder_resources = event->cm.param.conn.initiator_depth = 0;
  return deliver(event);
}

int rdma_establish(struct rdma_cm_id *handle) {
  struct cm_id *id = (struct cm_id *)handle;
  if (refusal(&id->life, __func__)) return -1;
  LOCK_FABRIC();
  if (!id->peer || on_iwarp()) return errno = EINVAL, -1;
  return deliver(new_event(id->peer, RDMA_CM_EVENT_ESTABLISHED, 0));
}

int rdma_reject(struct rdma_cm_id *id, const void *reason, uint8_t length) {
  if (refusal(LIFE(cm_id, id), __func__)) return -1;
  LOCK_FABRIC();
  part((struct cm_id *)id, reason, length);
  return 0;
}

int rdma_disconnect(struct rdma_cm_id *id) { return rdma_reject(id, NULL, 0); }

int rdma_init_qp_attr(struct rdma_cm_id *handle, struct ibv_qp_attr *attr, int *mask) {
  struct cm_id *id = (struct cm_id *)handle;
  if (refusal(&id->life, __func__)) return -1;
  LOCK_FABRIC();
  if (!id->peer) return errno = EINVAL, -1;
  struct port *port = &devices[0].port[1];
  if (on_iwarp() || attr->qp_state == IBV_QPS_INIT) {
    *mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | (on_iwarp() ? 0 : IBV_QP_PKEY_INDEX | IBV_QP_PORT);
    attr->port_num = !on_iwarp();
    attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                            (devices[0].atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
  } else if (attr->qp_state == IBV_QPS_RTR) {
    *mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    attr->path_mtu = port->mtu;
    attr->dest_qp_num = id->peer->own.qp_num;
    attr->ah_attr = (struct ibv_ah_attr){
        .port_num = 1, .dlid = port->infiniband ? port->lid : 0, .is_global = 1,
        .grh = {.dgid = handle->route.addr.addr.ibaddr.dgid, .sgid_index = gid_index()}};
  } else {
    *mask = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT;
    attr->timeout = ROUTE_ACK_TIMEOUT;
  }
  return 0;
}

/* An event counts against its id or, if it is a request, against the listener. */
static struct life *subject(struct rdma_cm_event *event) {
  return LIFE(cm_id, event->listen_id ?: event->id);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **out) {
  if (refusal(LIFE(cm_channel, channel), __func__)) return -1;
  while (read(channel->fd, out, sizeof *out) > 0) {
    LOCK_FABRIC();
    if (subject(*out)->dead) {
      free(*out);
      continue;
    }
    (*out)->id->context = NULL;
    subject(*out)->unacknowledged++;
    events_taken++;
    return 0;
  }
  return -1;
}

int rdma_ack_cm_event(struct rdma_cm_event *event) {
  events_acknowledged++;
  subject(event)->unacknowledged--;
  free(event);
  return 0;
}
