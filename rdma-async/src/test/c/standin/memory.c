/* Protection domains and regions. */
#include "standin.h"

#undef ibv_reg_mr

struct region regions[MAX_REGIONS];

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
  if (refusal(LIFE(context, context), __func__)) return NULL;
  struct pd *pd = CREATE(pd, PD);
  pd->ibv.context = context;
  LIFE(context, context)->users++;
  return &pd->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *pd) {
  if (end_life(LIFE(pd, pd), __func__)) return errno;
  LIFE(context, pd->context)->users--;
  return 0;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access) {
  static uint32_t serial;
  if (refusal(LIFE(pd, pd), __func__)) return NULL;
  bool peer_writes = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
  if (!length || (peer_writes && !(access & IBV_ACCESS_LOCAL_WRITE))) return fail_with(EINVAL);
  long pages = lock_pages((uintptr_t)address, length);
  if (pages < 0) return fail_with(ENOMEM);
  LOCK_FABRIC();
  for (int tries = 0; tries < MAX_REGIONS; tries++) {
    struct region *region = &regions[++serial % MAX_REGIONS];
    if (region->key) continue;
    /* Every key has its top bit set, to catch a caller that takes it for a signed number. */
    uint32_t key = 1u << 31 | serial % RKEY_BIT;
    region->access = last_access = access;
    region->pd = pd;
    region->start = (uintptr_t)address;
    region->length = length;
    region->key = key;
    struct mr *mr = CREATE(mr, MR);
    mr->life.locked_pages = pages;
    mr->ibv = (struct ibv_mr){.context = pd->context, .pd = pd, .addr = address, .length = length,
                              .lkey = key, .rkey = key | RKEY_BIT};
    LIFE(pd, pd)->users++;
    return &mr->ibv;
  }
  return fail_with(ENOMEM);
}

/* The header's macro calls this when the access is not a constant. */
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                                unsigned access) {
  return iova == (uintptr_t)address ? ibv_reg_mr(pd, address, length, access) : fail_with(EINVAL);
}

int ibv_dereg_mr(struct ibv_mr *mr) {
  if (end_life(LIFE(mr, mr), __func__)) return errno;
  LOCK_FABRIC();
  regions[mr->lkey % MAX_REGIONS].key = 0;
  wait_for_posters();
  LIFE(pd, mr->pd)->users--;
  return knobs.dereg_eio ? errno = EIO : 0;
}
