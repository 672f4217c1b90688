#include "wrapper/runtime/core/proxies.h"

#include "wrapper/runtime/core/locks.h"

#include <stdlib.h>

static struct lock list_lock;

// Returns the link to the proxy for `handle`, or the null link at the end of `list`. Requires list_lock.
static struct proxy **find_link(struct proxy **list, uint64_t handle) {
  while (*list && (*list)->handle != handle) list = &(*list)->next;
  return list;
}

void *find_proxy(struct proxy **list, uint64_t handle) {
  acquire_if_concurrent(&list_lock);
  struct proxy *proxy = *find_link(list, handle);
  release_if_concurrent(&list_lock);
  return proxy ? proxy->object : nullptr;
}

void *acquire_proxy(struct proxy **list, uint64_t handle, size_t size) {
  acquire_if_concurrent(&list_lock);
  struct proxy **link = find_link(list, handle), *proxy = *link;
  if (!proxy) proxy = *link = calloc(1, sizeof *proxy + size);
  if (proxy) {
    proxy->handle = handle;
    proxy->reference_count++;
  }
  release_if_concurrent(&list_lock);
  return proxy ? proxy->object : nullptr;
}

uint64_t release_proxy(struct proxy **list, void *object) {
  uint64_t handle = get_proxy_handle(object);
  acquire_if_concurrent(&list_lock);
  struct proxy *proxy = (struct proxy *)object - 1;
  if (!--proxy->reference_count) {
    *find_link(list, handle) = proxy->next;
    free(proxy);
  }
  release_if_concurrent(&list_lock);
  return handle;
}
