/*
 * What tests steer and inspect. standin_do() takes one command:
 *
 *   reset                              one device with one active RoCE port, and no faults
 *   set NAME N                         see knob()
 *   device D NAME N                    see device_setting(); D counts from 0
 *   port D P NAME N                    see port_setting(); P counts from 1
 *   gid D P INDEX ADDRESS TYPE IFINDEX an entry of a GID table; the address :: empties it
 *   pkey D P INDEX KEY                 an entry of a partition table, in hexadecimal
 *   node D FOLDER                      the folder of the device's node, which goes when it does
 *   sysfs D FOLDER                     where the device says that its files are
 *   fail FUNCTION ERRNO SKIP TIMES     fails calls of a function, after letting SKIP pass
 *   drop_qp QPN                        ends a queue pair that its owner could not destroy
 *   port_event D TYPE P                raises an event of a device or port
 *   qp_event QPN TYPE                  raises an event of a queue pair, or of its CQ or SRQ
 *
 * For programs that give no commands, round_trip_ns starts as $STANDIN_ROUND_TRIP_NS, and
 * locks_pages is on if $STANDIN_LOCKS_PAGES is set.
 *
 * standin_get() reads a figure, and standin_violations() the broken rules of verbs.
 */
#include "standin.h"

#include <arpa/inet.h>
#include <stdarg.h>

pthread_mutex_t fabric = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
struct device devices[MAX_DEVICES];
struct knobs knobs;
atomic_bool failure_planned;
struct ibv_qp_attr last_connected;
struct ibv_ah_attr last_ah;
uint32_t last_immediate, last_access, last_vector;
atomic_long live[KINDS], events_taken, events_acknowledged;

static pthread_mutex_t notes = PTHREAD_MUTEX_INITIALIZER;
static char violations[4096];
enum { MAX_FAILURES = 4 };
static struct failure {
  char function[64];
  long error, skip, times;
} failures[MAX_FAILURES];

void violation(const char *format, ...) {
  char line[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  pthread_mutex_lock(&notes);
  size_t used = strlen(violations);
  snprintf(violations + used, sizeof violations - used, "%s\n", line);
  pthread_mutex_unlock(&notes);
}

const char *standin_violations(void) { return violations; }

static long failures_left(void) {
  long left = 0;
  for (int i = 0; i < MAX_FAILURES; i++) left += failures[i].times;
  return left;
}

static struct failure *failure_of(const char *function) {
  for (int i = 0; i < MAX_FAILURES; i++)
    if (!strcmp(function, failures[i].function)) return &failures[i];
  return NULL;
}

int planned_failure(const char *function) {
  pthread_mutex_lock(&notes);
  struct failure *failure = failure_of(function);
  bool due = failure && failure->skip-- <= 0 && failure->times > 0;
  if (due) failure->times--, failure_planned = failures_left();
  int error = due ? failure->error : 0;
  pthread_mutex_unlock(&notes);
  return due ? errno = error : 0;
}

static bool set_gid(int d, int p, int index, const char *address, int type, int interface) {
  struct ibv_gid_entry *entry = &devices[d].port[p].gids[index];
  *entry = (struct ibv_gid_entry){
      .gid_index = index, .port_num = p, .gid_type = type, .ndev_ifindex = interface};
  return inet_pton(AF_INET6, address, entry->gid.raw) == 1;
}

__attribute__((constructor)) static void reset(void) {
  for (int d = 0; d < MAX_DEVICES; d++) {
    /* The vendor is one whose driver stays in user space, as this one does. */
    devices[d] = (struct device){.ports = 1, .vendor = 0x02c9, .read_depth = 16, .max_inline = 256,
                                 .max_message = 1L << 31, .atomics = 1, .gid_table = 1,
                                 .max_depth = MAX_DEPTH, .max_slices = MAX_SLICES,
                                 .max_cqe = MAX_CQE, .datagrams = 1,
                                 .shared_queues = 1, .inline_errno = EINVAL};
    snprintf(devices[d].ibv.name, sizeof devices[d].ibv.name, "standin%d", d);
    strcpy(devices[d].ibv.ibdev_path, "/nonexistent");
    strcpy(devices[d].ibv.dev_path, "/nonexistent");
    for (int p = 1; p <= MAX_PORTS; p++) {
      devices[d].port[p] = (struct port){
          .state = IBV_PORT_ACTIVE, .lid = 16 * (d + 1) + p, .mtu = IBV_MTU_4096, .speed = 32,
          .gid_table_length = MAX_GIDS, .pkeys = {0xffff}};
      char address[64];
      snprintf(address, sizeof address, "fe80::%d:%d", d + 1, p);
      set_gid(d, p, 0, address, IBV_GID_TYPE_ROCE_V2, 0);
      snprintf(address, sizeof address, "::ffff:198.51.100.%d", 10 * (d + 1) + p);
      set_gid(d, p, 1, address, IBV_GID_TYPE_ROCE_V2, 0);
    }
  }
  const char *round_trip = getenv("STANDIN_ROUND_TRIP_NS");
  knobs = (struct knobs){.devices = 1, .round_trip_ns = round_trip ? atol(round_trip) : 0,
                         .locks_pages = !!getenv("STANDIN_LOCKS_PAGES")};
  memset(failures, 0, sizeof failures);
  failure_planned = false;
  events_taken = events_acknowledged = 0;
  violations[0] = 0;
}

#define MEMBER(owner, member) \
  if (!strcmp(name, #member)) return &(owner)->member

static long *knob(const char *name) {
  MEMBER(&knobs, devices);        /* how many are listed */
  MEMBER(&knobs, strict);         /* check each request's unused members too */
  MEMBER(&knobs, hold);           /* requests wait until this is 0 again */
  MEMBER(&knobs, dead_path);      /* requests exceed their retries */
  MEMBER(&knobs, omit_flushes);   /* flushed requests get no completion */
  MEMBER(&knobs, scramble);       /* an error completion's undefined members are garbage */
  MEMBER(&knobs, extra_wc_flags); /* set in every receive's completion */
  MEMBER(&knobs, dereg_eio);      /* ibv_dereg_mr gives EIO, though it does its work */
  MEMBER(&knobs, linger);         /* while set, a failed queue pair sits on a shared receive */
  MEMBER(&knobs, round_trip_ns);  /* a request completes this much later, and a receive half */
  MEMBER(&knobs, late_arming);    /* arming takes effect only at the next poll */
  MEMBER(&knobs, spare_events);   /* one arming in so many gives an event for nothing */
  MEMBER(&knobs, locks_pages);    /* regions and queues count against ulimit -l, as on ConnectX */
  MEMBER(&knobs, unprivileged);   /* a qkey with its top bit set is refused */
  return NULL;
}

static long *device_setting(struct device *device, const char *name) {
  MEMBER(device, ports);
  MEMBER(device, transport);
  MEMBER(device, vendor);
  MEMBER(device, read_depth);
  MEMBER(device, max_inline);
  MEMBER(device, max_message);
  MEMBER(device, atomics);
  MEMBER(device, max_depth);
  MEMBER(device, max_slices);
  MEMBER(device, shared_queues);
  MEMBER(device, max_cqe);
  MEMBER(device, datagrams);
  MEMBER(device, read_ring_bytes);    /* if not 0, the room for reads that wait */
  MEMBER(device, gid_table);          /* 0 refuses ibv_query_gid_table */
  MEMBER(device, sizes_in_blocks);    /* max_depth counts 64-byte blocks of the send ring */
  MEMBER(device, inline_errno);       /* what too large an inline size gives; it may be 0 */
  MEMBER(device, vendor_error);       /* set in each failed completion but a flush */
  MEMBER(device, flush_delay_ns);     /* a flush can be polled only this much later */
  MEMBER(device, keeps_completions);  /* a completion must not outlive its queue pair */
  MEMBER(device, shared_needs_slice); /* a shared receive must have a slice */
  MEMBER(device, unreported_depths);  /* see cm.c */
  return NULL;
}

static long *port_setting(struct port *port, const char *name) {
  MEMBER(port, state);
  MEMBER(port, infiniband);
  MEMBER(port, lid);
  MEMBER(port, mtu);
  MEMBER(port, speed);
  MEMBER(port, grh_required);
  MEMBER(port, gid_table_length);
  MEMBER(port, foreign_gids); /* a bit for each index that is of another network namespace */
  return NULL;
}

static bool assign(long *setting, long value) {
  if (setting) *setting = value;
  progress_all();
  return setting;
}

static bool raise_port_event(int d, int type, int port) {
  for (struct context *context = contexts; context; context = context->next)
    if (device_of(&context->ibv) == &devices[d])
      raise_event(&context->ibv,
                  (struct ibv_async_event){.element.port_num = port, .event_type = type});
  return true;
}

static bool raise_qp_event(struct qp *qp, int type) {
  if (!qp) return false;
  struct ibv_async_event event = {.element.qp = &qp->ibv, .event_type = type};
  if (type == IBV_EVENT_CQ_ERR) event.element.cq = qp->ibv.send_cq;
  if (type == IBV_EVENT_SRQ_ERR) event.element.srq = qp->ibv.srq;
  raise_event(qp->ibv.context, event);
  return true;
}

static bool plan_failure(const char *function, long error, long skip, long times) {
  pthread_mutex_lock(&notes);
  struct failure *failure = failure_of(function) ?: failure_of("");
  if (failure) {
    strcpy(failure->function, function);
    failure->error = error, failure->skip = skip, failure->times = times;
  }
  failure_planned = failures_left();
  pthread_mutex_unlock(&notes);
  return failure;
}

static bool drop_qp(struct qp *qp) {
  if (!qp) return false;
  qp->life.dead = true;
  live[QP]--;
  remove_qp(qp);
  return true;
}

/* Returns whether the command was understood. */
bool standin_do(const char *command) {
  LOCK_FABRIC();
  char text[256];
  unsigned d, p, index;
  long a, b, c;
  if (!strcmp(command, "reset")) return reset(), true;
  if (sscanf(command, "set %63s %ld", text, &a) == 2) return assign(knob(text), a);
  if (sscanf(command, "fail %63s %ld %ld %ld", text, &a, &b, &c) == 4)
    return plan_failure(text, a, b, c);
  if (sscanf(command, "qp_event %ld %ld", &a, &b) == 2) return raise_qp_event(find_qp(a), b);
  if (sscanf(command, "drop_qp %ld", &a) == 1) return drop_qp(find_qp(a));
  if (sscanf(command, "%*s %u", &d) != 1 || d >= MAX_DEVICES) return false;
  if (sscanf(command, "port_event %*u %ld %ld", &a, &b) == 2) return raise_port_event(d, a, b);
  if (sscanf(command, "sysfs %*u %255[^\n]", devices[d].ibv.ibdev_path) == 1) return true;
  if (sscanf(command, "node %*u %255[^\n]", devices[d].ibv.dev_path) == 1) return true;
  if (sscanf(command, "device %*u %63s %ld", text, &a) == 2)
    return assign(device_setting(&devices[d], text), a);
  if (sscanf(command, "%*s %*u %u", &p) != 1 || p > MAX_PORTS) return false;
  if (sscanf(command, "port %*u %*u %63s %ld", text, &a) == 2)
    return assign(port_setting(&devices[d].port[p], text), a);
  unsigned key;
  if (sscanf(command, "pkey %*u %*u %u %x", &index, &key) == 2 && index < MAX_PKEYS)
    return devices[d].port[p].pkeys[index] = key, true;
  return sscanf(command, "gid %*u %*u %u %63s %ld %ld", &index, text, &a, &b) == 4 &&
         index < MAX_GIDS && set_gid(d, p, index, text, a, b);
}

#define FIGURE(text, value) \
  if (!strcmp(name, text)) return value
#define ATTRIBUTE(member) FIGURE(#member, attr->member)

/*
 * Returns a figure, or -1. Attributes are those of a queue pair; with number 0, those of the last
 * one to reach RTS; with -1, those of the last address handle.
 */
long standin_get(const char *name, long number) {
  LOCK_FABRIC();
  long objects = 0;
  for (int kind = 0; kind < KINDS; kind++) objects += live[kind];
  FIGURE("live_objects", objects);
  FIGURE("live_queue_pairs", live[QP]);
  FIGURE("live_regions", live[MR]);
  FIGURE("last_immediate", last_immediate);
  FIGURE("last_access", last_access);
  FIGURE("last_vector", last_vector);
  FIGURE("events_taken", events_taken);
  FIGURE("events_acknowledged", events_acknowledged);
  FIGURE("failures_left", failures_left());
  struct qp *qp = number > 0 ? find_qp(number) : NULL;
  if (number > 0 && !qp) return -1;
  if (qp) {
    FIGURE("waiting_sends", qp->sends.length);
    FIGURE("send_depth", qp->cap.max_send_wr);
    FIGURE("send_ring_bytes", send_ring_bytes(&qp->cap));
    FIGURE("doorbells", qp->doorbells);
    FIGURE("waiting_receives", qp->receives.length);
    FIGURE("armed", ((struct cq *)qp->ibv.send_cq)->armed);
  }
  struct ibv_qp_attr of_ah = {.ah_attr = last_ah};
  struct ibv_qp_attr *attr = qp ? &qp->attr : number ? &of_ah : &last_connected;
  ATTRIBUTE(pkey_index);
  ATTRIBUTE(path_mtu);
  ATTRIBUTE(max_rd_atomic);
  ATTRIBUTE(max_dest_rd_atomic);
  ATTRIBUTE(timeout);
  ATTRIBUTE(retry_cnt);
  ATTRIBUTE(rnr_retry);
  ATTRIBUTE(ah_attr.dlid);
  ATTRIBUTE(ah_attr.sl);
  ATTRIBUTE(ah_attr.is_global);
  ATTRIBUTE(ah_attr.port_num);
  ATTRIBUTE(ah_attr.grh.sgid_index);
  ATTRIBUTE(ah_attr.grh.hop_limit);
  ATTRIBUTE(ah_attr.grh.traffic_class);
  return -1;
}
