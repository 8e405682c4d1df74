/* Completion queues and their channels. One thread at a time may poll a queue. */
#include "standin.h"

#include <fcntl.h>
#include <time.h>

static int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Some drivers take no lock in these calls, so their caller must. */
static void enter(struct cq *cq, const char *function) {
  if (atomic_exchange_explicit(&cq->entered, true, memory_order_acquire))
    violation("%s while another thread is inside the same completion queue", function);
}

static void leave(struct cq *cq) {
  atomic_store_explicit(&cq->entered, false, memory_order_release);
}

static void send_event(struct cq *cq) {
  if (write(((struct channel *)cq->ibv.channel)->writer, &cq, sizeof cq) < 0) abort();
}

/* An entry that is not yet due arrives after this arming, so it has its event now. */
static void arm(struct cq *cq) {
  spin_lock(&cq->lock);
  bool arriving = cq->last_due && cq->last_due > now_ns();
  cq->armed = !arriving;
  spin_unlock(&cq->lock);
  if (arriving || (knobs.spare_events && ++cq->armings % knobs.spare_events == 0)) send_event(cq);
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
  int ends[2];
  if (refusal(LIFE(context, context), __func__) || pipe2(ends, O_CLOEXEC)) return NULL;
  struct channel *channel = CREATE(channel, CHANNEL);
  channel->ibv = (struct ibv_comp_channel){.context = context, .fd = ends[0]};
  channel->writer = ends[1];
  LIFE(context, context)->users++;
  return &channel->ibv;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
  if (end_life(LIFE(channel, channel), __func__)) return errno;
  close(((struct channel *)channel)->writer);
  close(channel->fd);
  LIFE(context, channel->context)->users--;
  return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int capacity, void *user_context,
                             struct ibv_comp_channel *channel, int vector) {
  if (refusal(LIFE(context, context), __func__)) return NULL;
  if (channel && refusal(LIFE(channel, channel), "a channel in ibv_create_cq")) return NULL;
  if (capacity < 1 || capacity > device_of(context)->max_cqe || vector < 0 ||
      vector >= context->num_comp_vectors)
    return fail_with(EINVAL);
  /* ConnectX adds an entry, rounds up to a power of two, and gives each 64 bytes. */
  size_t entries = 2;
  while (entries < (size_t)capacity + 1) entries *= 2;
  long pages = lock_pages(0, 64 * entries);
  if (pages < 0) return fail_with(ENOMEM);
  struct cq *cq = CREATE(cq, CQ);
  cq->life.locked_pages = pages;
  cq->ibv = (struct ibv_cq){
      .context = context, .channel = channel, .cq_context = user_context, .cqe = capacity};
  while (cq->mask + 1 < (uint32_t)capacity) cq->mask = 2 * cq->mask + 1;
  size_t bytes = (cq->mask + 1) * sizeof *cq->ring;
  cq->ring = memset(aligned_alloc(64, bytes), 0, bytes);
  last_vector = vector;
  cq->due = calloc(cq->mask + 1, sizeof *cq->due);
  LIFE(context, context)->users++;
  if (channel) LIFE(channel, channel)->users++;
  return &cq->ibv;
}

int ibv_destroy_cq(struct ibv_cq *cq) {
  if (end_life(LIFE(cq, cq), __func__)) return errno;
  enter((struct cq *)cq, __func__);
  free(((struct cq *)cq)->ring);
  free(((struct cq *)cq)->due);
  LIFE(context, cq->context)->users--;
  if (cq->channel) LIFE(channel, cq->channel)->users--;
  return 0;
}

static inline __attribute__((always_inline)) void add_entry(struct cq *cq, const struct ibv_wc *wc,
                                                            struct qp *sender, uint32_t ordinal,
                                                            int64_t due) {
  uint32_t capacity = cq->ibv.cqe;
  spin_lock(&cq->lock);
  if (cq->tail - cq->known_head == capacity) cq->known_head = cq->head;
  if (cq->tail - cq->known_head == capacity) {
    spin_unlock(&cq->lock);
    violation("a completion queue of %u entries overran", capacity);
    return;
  }
  struct cqe *entry = &cq->ring[cq->tail & cq->mask];
  entry->wc = *wc;
  entry->sender = sender;
  entry->ordinal = ordinal;
  if (due) cq->due[cq->tail & cq->mask] = cq->last_due = due > cq->last_due ? due : cq->last_due;
  atomic_store_explicit(&entry->sequence, ++cq->tail, memory_order_release);
  bool notify = cq->armed;
  cq->armed = false;
  spin_unlock(&cq->lock);
  if (notify) send_event(cq);
}

void complete(struct ibv_cq *cq, const struct ibv_wc *wc, struct qp *sender, uint32_t ordinal) {
  int64_t due = knobs.round_trip_ns ? now_ns() + knobs.round_trip_ns / (sender ? 1 : 2) : 0;
  add_entry((struct cq *)cq, wc, sender, ordinal, due);
}

void complete_late(struct ibv_cq *cq, const struct ibv_wc *wc, struct qp *sender, uint32_t ordinal,
                   int64_t delay_ns) {
  add_entry((struct cq *)cq, wc, sender, ordinal, now_ns() + delay_ns);
}

bool holds_completion_of(struct ibv_cq *handle, struct qp *qp) {
  struct cq *cq = (struct cq *)handle;
  bool found = false;
  spin_lock(&cq->lock);
  for (uint32_t at = cq->head; at != cq->tail; at++)
    found |= cq->ring[at & cq->mask].wc.qp_num == qp->ibv.qp_num;
  spin_unlock(&cq->lock);
  return found;
}

int poll_cq(struct ibv_cq *handle, int most, struct ibv_wc *out) {
  struct cq *cq = (struct cq *)handle;
  if (refusal(&cq->life, "ibv_poll_cq")) return -errno;
  enter(cq, "ibv_poll_cq");
  if (cq->arm_at_next_poll) {
    cq->arm_at_next_poll = false;
    arm(cq);
  }
  uint32_t head = atomic_load_explicit(&cq->head, memory_order_relaxed);
  int64_t now = 0;
  int count = 0;
  for (; count < most; count++, head++) {
    struct cqe *entry = &cq->ring[head & cq->mask];
    if (atomic_load_explicit(&entry->sequence, memory_order_acquire) != head + 1) break;
    int64_t due = cq->due[head & cq->mask];
    if (due > now && due > (now = now_ns())) break;
    out[count] = entry->wc;
    struct qp *sender = entry->sender;
    uint32_t ordinal = entry->ordinal;
    atomic_store_explicit(&cq->head, head + 1, memory_order_release);
    if (sender) atomic_store_explicit(&sender->retired, ordinal, memory_order_release);
  }
  leave(cq);
  return count;
}

int req_notify_cq(struct ibv_cq *handle, int solicited_only) {
  struct cq *cq = (struct cq *)handle;
  if (refusal(&cq->life, "ibv_req_notify_cq")) return errno;
  if (!handle->channel || solicited_only) return EINVAL;
  enter(cq, "ibv_req_notify_cq");
  if (knobs.late_arming)
    cq->arm_at_next_poll = true;
  else
    arm(cq);
  leave(cq);
  return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **out, void **user_context) {
  if (refusal(LIFE(channel, channel), __func__)) return -1;
  struct cq *cq;
  while (read(channel->fd, &cq, sizeof cq) > 0) {
    LOCK_FABRIC();
    if (cq->life.dead) continue;
    cq->life.unacknowledged++;
    events_taken++;
    *out = &cq->ibv;
    *user_context = cq->ibv.cq_context;
    return 0;
  }
  return -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) {
  events_acknowledged += count;
  if ((LIFE(cq, cq)->unacknowledged -= count) < 0) violation("more acknowledgements than events");
}
