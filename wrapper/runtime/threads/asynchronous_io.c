// <aio.h>. Each descriptor with pending requests has a thread, which performs them in order.
#include "wrapper/runtime/threads/deadlines.h"
#include "wrapper/runtime/threads/notifications.h"

#include <aio.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum operation {
  OPERATION_READ = LIO_READ,
  OPERATION_WRITE = LIO_WRITE,
  OPERATION_SYNC,
  OPERATION_SYNC_DATA
};

// The requests of one lio_listio.
struct batch {
  unsigned reference_count;
  struct sigevent event;
};

struct request {
  struct request *next;
  struct aiocb *block;
  int descriptor;
  enum operation operation;
  struct batch *batch; // May be null.
};

// The pending requests in order. The first for each descriptor is in progress.
static struct request *requests;
static pthread_mutex_t queue_mutex;

// Returns the link to the first request for `descriptor` from `link` on, or the null link at the end.
static struct request **find_request(struct request **link, int descriptor) {
  while (*link && (*link)->descriptor != descriptor) link = &(*link)->next;
  return link;
}

static void release_batch(struct batch *batch) {
  if (!batch || __atomic_sub_fetch(&batch->reference_count, 1, __ATOMIC_ACQ_REL)) return;
  send_notification(&batch->event);
  free(batch);
}

static void set_status(struct aiocb *block, ssize_t result, int error) {
  block->__return_value = result;
  __atomic_store_n(&block->__error_code, error, __ATOMIC_RELEASE);
}

// Removes the request at `link`. Requires queue_mutex.
static void complete_request(struct request **link, ssize_t result, int error) {
  struct request *request = *link;
  struct sigevent event = request->block->aio_sigevent;
  *link = request->next;
  set_status(request->block, result, error);
  send_notification(&event);
  release_batch(request->batch);
  free(request);
}

static ssize_t perform_request(const struct request *request) {
  const struct aiocb *block = request->block;
  void *buffer = (void *)block->aio_buf;
  if (request->operation == OPERATION_SYNC) return fsync(request->descriptor);
  if (request->operation == OPERATION_SYNC_DATA) return fdatasync(request->descriptor);
  bool is_read = request->operation == OPERATION_READ;
  ssize_t result = is_read ? pread(request->descriptor, buffer, block->aio_nbytes, block->aio_offset)
                           : pwrite(request->descriptor, buffer, block->aio_nbytes, block->aio_offset);
  if (result >= 0 || errno != ESPIPE) return result;
  return is_read ? read(request->descriptor, buffer, block->aio_nbytes)
                 : write(request->descriptor, buffer, block->aio_nbytes);
}

static void *serve_descriptor(void *first_request) {
  for (struct request *request = first_request; request;) {
    int descriptor = request->descriptor;
    ssize_t result = perform_request(request);
    int error = result < 0 ? errno : 0;
    pthread_mutex_lock(&queue_mutex);
    complete_request(find_request(&requests, descriptor), result, error);
    request = *find_request(&requests, descriptor);
    pthread_mutex_unlock(&queue_mutex);
  }
  return nullptr;
}

static int submit_request(struct aiocb *block, enum operation operation, struct batch *batch) {
  bool is_valid = operation >= OPERATION_SYNC || (unsigned)block->aio_reqprio <= AIO_PRIO_DELTA_MAX;
  struct request *request = is_valid ? malloc(sizeof *request) : nullptr;
  int error = !is_valid ? EINVAL : !request ? EAGAIN : 0;
  if (request) {
    *request = (struct request){nullptr, block, block->aio_fildes, operation, batch};
    set_status(block, 0, EINPROGRESS);
    pthread_mutex_lock(&queue_mutex);
    if (!*find_request(&requests, request->descriptor))
      error = start_helper_thread(serve_descriptor, request, 0);
    struct request **link = &requests;
    while (*link) link = &(*link)->next;
    if (!error) *link = request;
    if (!error && batch) __atomic_fetch_add(&batch->reference_count, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&queue_mutex);
  }
  if (!error) return 0;
  free(request);
  set_status(block, -1, error);
  return errno = error, -1;
}

int aio_read(struct aiocb *aiocbp) { return submit_request(aiocbp, OPERATION_READ, nullptr); }
int aio_write(struct aiocb *aiocbp) { return submit_request(aiocbp, OPERATION_WRITE, nullptr); }
int aio_error(const struct aiocb *aiocbp) { return __atomic_load_n(&aiocbp->__error_code, __ATOMIC_ACQUIRE); }
ssize_t aio_return(struct aiocb *aiocbp) { return aiocbp->__return_value; }

int aio_fsync(int op, struct aiocb *aiocbp) {
  if (op != O_SYNC && op != O_DSYNC) return errno = EINVAL, -1;
  if (fcntl(aiocbp->aio_fildes, F_GETFL) < 0) return -1;
  return submit_request(aiocbp, op == O_SYNC ? OPERATION_SYNC : OPERATION_SYNC_DATA, nullptr);
}

int aio_cancel(int fildes, struct aiocb *aiocbp) {
  if (fcntl(fildes, F_GETFL) < 0) return -1;
  if (aiocbp && aiocbp->aio_fildes != fildes) return errno = EINVAL, -1;
  pthread_mutex_lock(&queue_mutex);
  struct request *running = *find_request(&requests, fildes);
  int result = running && (!aiocbp || running->block == aiocbp) ? AIO_NOTCANCELED : AIO_ALLDONE;
  for (struct request **link = running ? &running->next : &running; *(link = find_request(link, fildes));) {
    if (aiocbp && (*link)->block != aiocbp) {
      link = &(*link)->next;
      continue;
    }
    complete_request(link, -1, ECANCELED);
    if (result == AIO_ALLDONE) result = AIO_CANCELED;
  }
  pthread_mutex_unlock(&queue_mutex);
  return result;
}

static bool has_finished_request(const struct aiocb *const list[], int count) {
  bool is_empty = true;
  for (int i = 0; i < count; i++) {
    if (list[i] && aio_error(list[i]) != EINPROGRESS) return true;
    is_empty &= !list[i];
  }
  return is_empty;
}

int aio_suspend(const struct aiocb *const list[], int nent, const struct timespec *timeout) {
  if (nent < 0) return errno = EINVAL, -1;
  uint64_t deadline = timeout ? compute_relative_deadline(timeout) : UINT64_MAX;
  int error = WAIT_INTERRUPTIBLY(has_finished_request(list, nent), deadline, SIGNAL_INTERRUPTS);
  return error ? errno = error == ETIMEDOUT ? EAGAIN : error, -1 : 0;
}

int lio_listio(int mode, struct aiocb *const list[], int nent, struct sigevent *sig) {
  if ((mode != LIO_WAIT && mode != LIO_NOWAIT) || nent < 0) return errno = EINVAL, -1;
  struct batch *batch = malloc(sizeof *batch);
  if (!batch) return errno = EAGAIN, -1;
  *batch =
      (struct batch){1, mode == LIO_NOWAIT && sig ? *sig : (struct sigevent){.sigev_notify = SIGEV_NONE}};
  int error = 0;
  for (int i = 0; i < nent; i++) {
    if (!list[i] || list[i]->aio_lio_opcode == LIO_NOP) continue;
    if ((unsigned)list[i]->aio_lio_opcode > LIO_NOP)
      set_status(list[i], -1, EINVAL);
    else if (submit_request(list[i], list[i]->aio_lio_opcode, batch))
      error = EIO;
  }
  int wait_error = mode == LIO_WAIT
                       ? WAIT_INTERRUPTIBLY(__atomic_load_n(&batch->reference_count, __ATOMIC_ACQUIRE) == 1,
                                            UINT64_MAX, SIGNAL_INTERRUPTS)
                       : 0;
  release_batch(batch);
  for (int i = 0; mode == LIO_WAIT && i < nent; i++)
    if (list[i] && list[i]->aio_lio_opcode != LIO_NOP && aio_error(list[i])) error = EIO;
  return wait_error || error ? errno = wait_error ? wait_error : error, -1 : 0;
}
