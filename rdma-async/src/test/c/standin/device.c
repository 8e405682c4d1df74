/* Devices, their ports and their asynchronous events, and the lifetime of every object. */
#include "standin.h"

#include <arpa/inet.h>
#include <fcntl.h>

#undef ibv_query_port

struct context *contexts;

void *create_object(size_t size, size_t life_offset, enum kind kind) {
  size = (size + 63) / 64 * 64;
  char *object = memset(aligned_alloc(64, size), 0, size);
  ((struct life *)(object + life_offset))->kind = kind;
  live[kind]++;
  return object;
}

/* Marks an object destroyed, or returns why it cannot be. The caller does not hold `fabric`. */
static atomic_long locked_pages;

/* Returns how many pages it has counted against the limit, or -1 if they do not fit. */
long lock_pages(size_t offset, size_t bytes) {
  enum { PAGE = 4096 };
  struct rlimit limit;
  if (!knobs.locks_pages || getrlimit(RLIMIT_MEMLOCK, &limit)) return 0;
  long pages = (offset % PAGE + bytes + PAGE - 1) / PAGE;
  if ((rlim_t)(locked_pages += pages) <= limit.rlim_cur / PAGE) return pages;
  locked_pages -= pages;
  return -1;
}

int end_life(struct life *life, const char *function) {
  if (refusal(life, function)) return errno;
  if (life->users) {
    violation("%s with %d objects still depending on it", function, life->users);
    return errno = EBUSY;
  }
  pthread_mutex_lock(&fabric);
  life->dead = true;
  pthread_mutex_unlock(&fabric);
  /* The real library waits for ever. */
  for (int waited = 0; life->unacknowledged && waited < 3000; waited++) usleep(1000);
  if (life->unacknowledged) violation("%s would hang on an unacknowledged event", function);
  live[life->kind]--;
  locked_pages -= life->locked_pages;
  return 0;
}

bool is_zero(const void *bytes, size_t length) {
  for (size_t i = 0; i < length; i++)
    if (((const char *)bytes)[i]) return false;
  return true;
}

struct ibv_device **ibv_get_device_list(int *count) {
  if (refusal(NULL, __func__)) return NULL;
  struct ibv_device **list = calloc(MAX_DEVICES + 1, sizeof *list);
  for (int d = 0; d < knobs.devices; d++) {
    devices[d].ibv.transport_type = devices[d].transport;
    list[d] = &devices[d].ibv;
  }
  if (count) *count = knobs.devices;
  return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }

struct ibv_context *ibv_open_device(struct ibv_device *device) {
  int ends[2];
  if (refusal(NULL, __func__) || pipe2(ends, O_CLOEXEC)) return NULL;
  struct context *context = CREATE(context, CONTEXT);
  context->ibv = (struct ibv_context){
      .device = device,
      .async_fd = ends[0],
      .num_comp_vectors = 2,
      .ops = {.poll_cq = poll_cq, .req_notify_cq = req_notify_cq, .post_send = post_send,
              .post_recv = post_recv, .post_srq_recv = post_srq_recv}};
  context->event_writer = ends[1];
  LOCK_FABRIC();
  context->next = contexts;
  contexts = context;
  return &context->ibv;
}

int ibv_close_device(struct ibv_context *handle) {
  struct context *context = (struct context *)handle, **link = &contexts;
  if (end_life(&context->life, __func__)) return -1;
  LOCK_FABRIC();
  while (*link != context) link = &(*link)->next;
  *link = context->next;
  close(context->event_writer);
  close(handle->async_fd);
  return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *out) {
  if (refusal(LIFE(context, context), __func__)) return errno;
  struct device *device = device_of(context);
  *out = (struct ibv_device_attr){
      .max_mr_size = UINT64_MAX, .vendor_id = device->vendor, .phys_port_cnt = device->ports,
      .max_qp = MAX_QUEUE_PAIRS, .max_qp_wr = device->max_depth, .max_cqe = device->max_cqe,
      .max_mr = MAX_REGIONS, .max_sge = device->max_slices, .max_sge_rd = device->max_slices,
      .max_srq = device->shared_queues ? MAX_QUEUE_PAIRS : 0, .max_srq_wr = device->max_depth,
      .max_srq_sge = device->max_slices,
      .max_qp_rd_atom = device->read_depth, .max_qp_init_rd_atom = device->read_depth,
      .atomic_cap = device->atomics ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE};
  return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t number,
                   struct _compat_ibv_port_attr *compatible) {
  if (refusal(LIFE(context, context), __func__)) return errno;
  struct device *device = device_of(context);
  if (number < 1 || number > device->ports) return EINVAL;
  struct port *port = &device->port[number];
  *(struct ibv_port_attr *)compatible = (struct ibv_port_attr){
      .state = port->state, .max_mtu = IBV_MTU_4096, .active_mtu = port->mtu,
      .gid_tbl_len = port->gid_table_length, .max_msg_sz = device->max_message,
      .pkey_tbl_len = port->infiniband ? MAX_PKEYS : 1,
      .lid = port->infiniband ? port->lid : 0, .active_width = 2, .active_speed = port->speed,
      .link_layer = port->infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET,
      .flags = port->grh_required || !port->infiniband ? IBV_QPF_GRH_REQUIRED : 0};
  return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *out) {
  if (refusal(LIFE(context, context), __func__)) return -1;
  if (port < 1 || port > device_of(context)->ports || index < 0 || index >= MAX_GIDS)
    return errno = EINVAL, -1;
  *out = device_of(context)->port[port].gids[index].gid;
  return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *out) {
  if (refusal(LIFE(context, context), __func__)) return -1;
  if (port < 1 || port > device_of(context)->ports || index < 0 || index >= MAX_PKEYS)
    return errno = EINVAL, -1;
  *out = htons(device_of(context)->port[port].pkeys[index]);
  return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *out, size_t room,
                             uint32_t flags, size_t entry_size) {
  if (refusal(LIFE(context, context), __func__)) return -errno;
  struct device *device = device_of(context);
  if (!device->gid_table) return -EOPNOTSUPP;
  if (flags || entry_size != sizeof *out) return -EINVAL;
  size_t count = 0;
  for (int p = 1; p <= device->ports; p++)
    for (int index = 0; index < device->port[p].gid_table_length; index++) {
      struct ibv_gid_entry *entry = &device->port[p].gids[index];
      if (is_zero(&entry->gid, sizeof entry->gid)) continue;
      if (count == room) return -EINVAL;
      out[count++] = *entry;
    }
  return count;
}

void raise_event(struct ibv_context *context, struct ibv_async_event event) {
  if (write(((struct context *)context)->event_writer, &event, sizeof event) < 0) abort();
}

static struct life *subject(struct ibv_async_event *event) {
  switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
      return LIFE(cq, event->element.cq);
    case IBV_EVENT_SRQ_ERR:
      return LIFE(srq, event->element.srq);
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
    case IBV_EVENT_COMM_EST:
      return LIFE(qp, event->element.qp);
    default:
      return NULL;
  }
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) {
  if (refusal(LIFE(context, context), __func__)) return -1;
  while (read(context->async_fd, event, sizeof *event) > 0) {
    LOCK_FABRIC();
    struct life *life = subject(event);
    if (life && life->dead) continue;
    if (life) life->unacknowledged++;
    events_taken++;
    return 0;
  }
  return -1;
}

void ibv_ack_async_event(struct ibv_async_event *event) {
  struct life *life = subject(event);
  events_acknowledged++;
  if (life) life->unacknowledged--;
}
