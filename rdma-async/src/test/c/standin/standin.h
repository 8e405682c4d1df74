/*
 * A stand-in libibverbs.so.1, for tests and benchmarks: devices inside the calling process, whose
 * queue pairs reach each other and finish each request while it is being posted. control.c lists
 * what a test can steer and inspect.
 *
 * A write, read or atomic that can finish at once takes only the spin locks of its queue pair and
 * completion queue, as a hardware driver does. Polling takes none, and reports a second thread in
 * the same queue. Posting a receive that no send waits for takes only its list's lock, since on a
 * card it does not wait for the peer's copying. All else runs under `fabric`. The order of locks is
 * fabric, queue pair, and then a completion queue or a list.
 *
 * A destroyed object's struct is never freed, so that a later call on it can be reported.
 */
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define OWN_LINE _Alignas(64)

enum {
  MAX_DEVICES = 4,
  MAX_PORTS = 2,
  MAX_GIDS = 32,
  MAX_PKEYS = 8,
  MAX_SLICES = 16,
  MAX_DEPTH = 32768,
  MAX_CQE = 1 << 20,
  MAX_REGIONS = 1 << 16,
  MAX_QUEUE_PAIRS = 1 << 16,
  GRH_BYTES = 40,
  FULL_MEMBER = 0x8000, /* of a partition */
  RKEY_BIT = 1 << 30, /* tells a region's remote key from its local one */
};

enum kind { CONTEXT, PD, MR, CHANNEL, CQ, SRQ, QP, AH, CM_CHANNEL, CM_ID, KINDS };

struct port {
  long state, infiniband, lid, mtu, speed, grh_required, gid_table_length, foreign_gids;
  struct ibv_gid_entry gids[MAX_GIDS];
  uint16_t pkeys[MAX_PKEYS];
};

struct device {
  struct ibv_device ibv;
  long ports, transport, vendor, read_depth, max_inline, max_message, atomics, gid_table;
  long max_depth, max_slices, shared_queues, sizes_in_blocks, inline_errno, vendor_error;
  long flush_delay_ns, keeps_completions, shared_needs_slice, unreported_depths;
  long max_cqe, datagrams, read_ring_bytes;
  struct port port[MAX_PORTS + 1];
};

struct knobs {
  long devices, strict, hold, dead_path, omit_flushes, scramble, extra_wc_flags, dereg_eio, linger;
  long round_trip_ns, late_arming, spare_events, unprivileged, locks_pages;
};

struct life {
  enum kind kind;
  atomic_bool dead;
  atomic_int users;          /* objects that must be destroyed first */
  long locked_pages;
  atomic_int unacknowledged; /* events that were handed out */
};

struct context {
  struct ibv_context ibv;
  struct life life;
  int event_writer;
  struct context *next;
};

struct pd {
  struct ibv_pd ibv;
  struct life life;
};

struct mr {
  struct ibv_mr ibv;
  struct life life;
};

struct channel {
  struct ibv_comp_channel ibv;
  struct life life;
  int writer;
};

struct ah {
  struct ibv_ah ibv;
  struct life life;
  struct ibv_ah_attr attr;
};

/* A slot of the key table. A free one has key 0. */
struct region {
  atomic_uint key;
  unsigned access;
  struct ibv_pd *pd;
  uint64_t start, length;
};

struct cqe {
  OWN_LINE struct ibv_wc wc;
  struct qp *sender; /* whose send queue has room up to `ordinal` once this is polled */
  uint32_t ordinal;
  atomic_uint sequence; /* the entry's position plus one, once it is filled */
};

struct cq {
  struct ibv_cq ibv;
  struct life life;
  struct cqe *ring;
  int64_t *due; /* for each entry, when it may be polled; 0 for at once */
  uint32_t mask;
  OWN_LINE atomic_bool lock;
  bool armed;
  uint32_t tail, known_head;
  int64_t last_due; /* when the newest entry may be polled */
  OWN_LINE atomic_uint head;
  atomic_bool entered; /* a thread is polling or arming */
  bool arm_at_next_poll;
  unsigned armings;
};

/* A copy of a request that waits. A receive uses only the id and the slices. */
struct request {
  struct request *next;
  struct ibv_send_wr wr;
  struct ibv_sge slices[MAX_SLICES];
  uint32_t ordinal;
  char inline_bytes[];
};

struct queue {
  atomic_bool lock;
  struct request *first, *last;
  atomic_uint length;
};

struct srq {
  struct ibv_srq ibv;
  struct life life;
  struct ibv_srq_attr attr;
  struct queue receives;
};

struct qp {
  struct ibv_qp ibv;
  struct life life;
  struct ibv_qp_cap cap;
  struct ibv_qp_attr attr;
  bool signal_all, said_last;
  unsigned read_access; /* what the memory that a read fills must allow */
  _Atomic enum ibv_qp_state state;
  struct qp *_Atomic peer; /* set once a request has found the way there */
  struct qp *next;
  atomic_bool starved; /* a send has found no receive, so the next one must make progress */
  struct queue receives;
  OWN_LINE atomic_bool lock;
  struct queue sends; /* changed under both locks */
  uint32_t posted, known_retired;
  long doorbells;
  OWN_LINE atomic_uint retired;
};

#pragma GCC visibility push(hidden)

/* control.c */
extern pthread_mutex_t fabric;
extern struct device devices[MAX_DEVICES];
extern struct knobs knobs;
extern atomic_bool failure_planned;
extern struct ibv_qp_attr last_connected;
extern struct ibv_ah_attr last_ah;
extern uint32_t last_immediate, last_access, last_vector;
extern atomic_long live[KINDS], events_taken, events_acknowledged;
void violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
int planned_failure(const char *function);

/* device.c */
extern struct context *contexts;
void *create_object(size_t size, size_t life_offset, enum kind kind);
long lock_pages(size_t offset, size_t bytes);
int end_life(struct life *life, const char *function);
bool is_zero(const void *bytes, size_t length);
void raise_event(struct ibv_context *context, struct ibv_async_event event);

/* memory.c */
extern struct region regions[MAX_REGIONS];

/* cq.c */
void complete(struct ibv_cq *cq, const struct ibv_wc *wc, struct qp *sender, uint32_t ordinal);
void complete_late(struct ibv_cq *cq, const struct ibv_wc *wc, struct qp *sender, uint32_t ordinal,
                   int64_t delay_ns);
bool holds_completion_of(struct ibv_cq *cq, struct qp *qp);
int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *out);
int req_notify_cq(struct ibv_cq *cq, int solicited_only);

/* qp.c */
extern struct qp *queue_pairs;
struct qp *find_qp(uint32_t number);
void wait_for_posters(void);
void remove_qp(struct qp *qp);
uint32_t send_ring_bytes(const struct ibv_qp_cap *cap);

/* cm.c */
void report_disconnection(struct qp *qp);

/* post.c */
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
void enqueue(struct queue *queue, struct request *request);
struct request *dequeue(struct queue *queue);
void discard(struct queue *queue);

/* transfer.c; all but the first need `fabric` */
bool finish_at_once(struct qp *qp, const struct ibv_send_wr *wr, uint32_t ordinal);
void progress(struct qp *qp);
void progress_all(void);
void enter_error(struct qp *qp);

#pragma GCC visibility pop

#define CREATE(type, kind) create_object(sizeof(struct type), offsetof(struct type, life), kind)
#define LIFE(type, handle) (&((struct type *)(handle))->life)

/* Returns the error that a call gives before it does anything, or 0. `life` may be null. */
static inline int refusal(struct life *life, const char *function) {
  if (life && atomic_load_explicit(&life->dead, memory_order_relaxed)) {
    violation("%s on a destroyed handle", function);
    return errno = EINVAL;
  }
  return atomic_load_explicit(&failure_planned, memory_order_relaxed) ? planned_failure(function)
                                                                      : 0;
}

static inline void *fail_with(int error) {
  errno = error;
  return NULL;
}

static inline struct device *device_of(struct ibv_context *context) {
  return (struct device *)context->device;
}

static inline bool is_iwarp(struct qp *qp) {
  return device_of(qp->ibv.context)->transport == IBV_TRANSPORT_IWARP;
}

static inline uint64_t total_length(const struct ibv_send_wr *wr) {
  uint64_t total = 0;
  for (int i = 0; i < wr->num_sge; i++) total += wr->sg_list[i].length;
  return total;
}

static inline void spin_lock(atomic_bool *lock) {
  for (int tries = 0; atomic_exchange_explicit(lock, true, memory_order_acquire); tries++)
    if (tries > 200) sched_yield();
}

static inline void spin_unlock(atomic_bool *lock) {
  atomic_store_explicit(lock, false, memory_order_release);
}

static inline void unlock_fabric(pthread_mutex_t **held) { pthread_mutex_unlock(*held); }

/* Spins for about as long as a copy takes, since a driver's post never sleeps. */
static inline void lock_fabric(void) {
  for (int tries = 0; tries < 2000; tries++)
    if (!pthread_mutex_trylock(&fabric)) return;
  pthread_mutex_lock(&fabric);
}

/* Holds `fabric` to the end of the block. */
#define LOCK_FABRIC()                                                       \
  pthread_mutex_t *held __attribute__((cleanup(unlock_fabric))) = &fabric; \
  lock_fabric()
