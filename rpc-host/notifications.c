// SIGEV_THREAD. glibc's notification thread queues the request, and a thread of the program waits for it.
#include "rpc-host/errors.h"
#include "rpc-host/threads.h"
#include "wrapper/abi/posix_call_types.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

// Equal requests share one record, which is never freed because a notification may outlive its timer.
struct record {
  struct notification notification;
  size_t pending_count;
  struct record *next_pending;
};

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_condition = PTHREAD_COND_INITIALIZER;
static struct record *first_pending, **last_link = &first_pending;

static void append_record(struct record *record) {
  record->next_pending = nullptr;
  *last_link = record;
  last_link = &record->next_pending;
}

static void queue_notification(union sigval value) {
  // mq_notify unblocks all signals, but only the threads that serve calls may receive the program's.
  pthread_sigmask(SIG_BLOCK, &(sigset_t){{UINT64_MAX}}, nullptr);
  struct record *record = value.sival_ptr;
  pthread_mutex_lock(&queue_mutex);
  if (!record->pending_count++) append_record(record);
  pthread_cond_signal(&queue_condition);
  pthread_mutex_unlock(&queue_mutex);
}

static int compare_records(const void *a, const void *b) { return memcmp(a, b, sizeof(struct notification)); }

int serve_prepare_notification(const struct notification *notification, struct sigevent *event) {
  static void *records;
  struct record *record = calloc(1, sizeof *record);
  if (record) record->notification = *notification;
  struct record **node = record ? tsearch(record, &records, compare_records) : nullptr;
  if (!node) report_out_of_memory(sizeof *record);
  if (*node != record) free(record);
  *event = (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = *node};
  event->sigev_notify_function = queue_notification;
  return 0;
}

static struct notification dequeue_notification(void) {
  pthread_mutex_lock(&queue_mutex);
  while (!first_pending) pthread_cond_wait(&queue_condition, &queue_mutex);
  struct record *record = first_pending;
  if (!(first_pending = record->next_pending)) last_link = &first_pending;
  if (--record->pending_count) append_record(record);
  pthread_mutex_unlock(&queue_mutex);
  return record->notification;
}

int serve_wait_for_notification(struct notification *notification) {
  *notification = MAY_BLOCK(dequeue_notification());
  return 0;
}
