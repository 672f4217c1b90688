// The names, affinities and scheduling policies of host threads, which the program sees as its own threads'.
#include "rpc-host/threads.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { THREAD_NAME_BYTES = 16 };

pid_t serve_get_thread_id(uint64_t thread_index) { return get_thread_id(thread_index); }

static int open_name_file(pid_t id, int flags) {
  char path[sizeof "/proc/self/task/-2147483648/comm"];
  snprintf(path, sizeof path, "/proc/self/task/%d/comm", id);
  return open(path, flags | O_CLOEXEC);
}

int serve_get_thread_name(pid_t id, char name[THREAD_NAME_BYTES]) {
  int descriptor = open_name_file(id, O_RDONLY);
  if (descriptor < 0) return -1;
  ssize_t size = read(descriptor, name, THREAD_NAME_BYTES);
  close(descriptor);
  if (size <= 0) return -1;
  name[size - 1] = 0; // Replaces the newline.
  return 0;
}

int serve_set_thread_name(pid_t id, const char *name) {
  int descriptor = open_name_file(id, O_WRONLY);
  if (descriptor < 0) return -1;
  ssize_t size = write(descriptor, name, strlen(name) + 1);
  close(descriptor);
  return size < 0 ? -1 : 0;
}

// Copies the calling thread's properties to thread `id`.
int serve_inherit_thread_attributes(pid_t id) {
  char name[THREAD_NAME_BYTES];
  cpu_set_t affinity;
  struct sched_param parameters;
  if (!prctl(PR_GET_NAME, name)) serve_set_thread_name(id, name);
  if (!sched_getaffinity(0, sizeof affinity, &affinity)) sched_setaffinity(id, sizeof affinity, &affinity);
  if (!sched_getparam(0, &parameters)) sched_setscheduler(id, sched_getscheduler(0), &parameters);
  return 0;
}
