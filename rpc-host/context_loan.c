#include "rpc-host/context_loan.h"

#include "rpc-host/errors.h"
#include "rpc-host/fork.h"
#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/process_mutex.h"
#include "rpc-host/server.h"
#include "rpc-host/session.h"
#include "rpc-host/signals.h"
#include "rpc-host/threads.h"
#include "wrapper/abi/diagnostic_codes.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
  // The parent takes its context back from a child that sleeps in one call for one or two intervals.
  CHECK_INTERVAL_NANOSECONDS = 2000000,
  MAX_JOURNAL_BYTES = 16 << 20,
};

// In memory that the two processes share.
static struct loan {
  // The child holds it, so the kernel releases it when the child execs or terminates.
  pthread_mutex_t mutex;
  pid_t lender;
  atomic_bool is_accepted, is_migrated, has_device_faulted;
  // Odd during a revocable wait. If the parent makes it even, the child no longer accesses the channel.
  atomic_uint wait_number;
} *loan;

// A request that the server has received, or a reply that it has sent.
struct journal_entry {
  struct journal_entry *next;
  bool is_reply;
  struct channel_slot slot;
  uint64_t callback[4];
  size_t window_bytes;
  // The reply's stores, and then the first `window_bytes` of the window.
  struct store stores[];
};

static struct {
  struct snapshot_chunk *snapshot;
  struct journal_entry *journal, **journal_end;
  size_t journal_bytes;
  unsigned wait_number;
} borrower;

bool is_context_borrowed;

bool create_loan(void) {
  loan = mmap(nullptr, sizeof *loan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (loan == MAP_FAILED) return false;
  initialize_process_mutex(&loan->mutex);
  loan->lender = getpid();
  return true;
}

void destroy_loan(void) { munmap(loan, sizeof *loan); }

// Returns the state letter in /proc/PID/stat, or zero if that cannot be read.
static char get_process_state(pid_t process) {
  char string[256] = "";
  snprintf(string, sizeof string, "/proc/%d/stat", process);
  int descriptor = open(string, O_RDONLY | O_CLOEXEC);
  ssize_t size = read(descriptor, string, sizeof string - 1);
  close(descriptor);
  const char *name_end = size > 0 ? memrchr(string, ')', size) : nullptr;
  return name_end ? name_end[2] : '\0';
}

// A child that is runnable or waits for a disk returns from its call without the parent's help.
static bool try_revoke(pid_t child, unsigned wait_number) {
  if (wait_number % 2 == 0) return false;
  char state = get_process_state(child);
  return state != 'R' && state != 'D' &&
         atomic_compare_exchange_strong(&loan->wait_number, &wait_number, wait_number + 1);
}

bool wait_for_loan(pid_t child) {
  for (; !loan->is_accepted; sched_yield())
    if (get_process_state(child) == 'Z' || kill(child, 0)) return true;
  for (;;) {
    unsigned wait_number = loan->wait_number;
    struct timespec deadline = get_deadline(CHECK_INTERVAL_NANOSECONDS);
    if (pthread_mutex_clocklock(&loan->mutex, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT) break;
    if (try_revoke(child, wait_number)) return false;
    loan->has_device_faulted = hooks->has_device_faulted();
  }
  pthread_mutex_unlock(&loan->mutex);
  return !loan->is_migrated;
}

void accept_loan(struct snapshot_chunk *snapshot) {
  borrower = (typeof(borrower)){snapshot, .journal_end = &borrower.journal};
  pthread_mutex_lock(&loan->mutex);
  loan->is_accepted = is_context_borrowed = true;
}

void release_borrowed_context(void) {
  if (!is_context_borrowed) return;
  is_context_borrowed = false;
  pthread_mutex_unlock(&loan->mutex);
  destroy_loan();
}

static struct journal_entry *append_entry(size_t data_bytes) {
  struct journal_entry *entry = calloc(1, sizeof *entry + data_bytes);
  if (!entry) report_out_of_memory(data_bytes);
  borrower.journal_bytes += sizeof *entry + data_bytes;
  *borrower.journal_end = entry;
  borrower.journal_end = &entry->next;
  return entry;
}

void record_request(union request_header header) { append_entry(0)->slot.header = header.bits; }

static unsigned get_store_count(struct channel_slot reply) {
  return (union reply_header){reply.header}.store_count;
}

void record_reply(void) {
  unsigned store_count = get_store_count(channel->reply);
  size_t used_bytes = 0;
  for (const struct store *store = channel->stores; store < channel->stores + store_count; store++)
    if (store->size > sizeof store->data) used_bytes = MAX(used_bytes, store->data + store->size);
  struct journal_entry *entry = append_entry(store_count * sizeof *entry->stores + used_bytes);
  entry->is_reply = true;
  entry->slot = channel->reply;
  entry->window_bytes = used_bytes;
  memcpy(entry->callback, channel->callback, sizeof entry->callback);
  memcpy(entry->stores, channel->stores, store_count * sizeof *entry->stores);
  memcpy(entry->stores + store_count, channel->window, used_bytes);
  if (borrower.journal_bytes > MAX_JOURNAL_BYTES) require_context();
}

static void replay_reply(const struct journal_entry *entry) {
  unsigned store_count = get_store_count(entry->slot);
  memcpy(channel->callback, entry->callback, sizeof entry->callback);
  memcpy(channel->stores, entry->stores, store_count * sizeof *entry->stores);
  memcpy(channel->window, entry->stores + store_count, entry->window_bytes);
  channel->reply.payload = entry->slot.payload;
  __atomic_store_n(&channel->reply.header, entry->slot.header, __ATOMIC_RELEASE);
}

// A payload is not compared, because it may hold uninitialized padding.
static void replay_request(const struct journal_entry *entry, uint64_t position) {
  while (!is_slot_ready(channel, position)) {
    if (hooks->has_device_faulted() && !is_slot_ready(channel, position)) hooks->report_device_fault();
    yield_to_device();
  }
  if (__atomic_load_n(&channel->ring[position % RING_SLOTS].header, __ATOMIC_ACQUIRE) != entry->slot.header)
    hooks->fail(
        "the child of fork made different calls when it was repeated in its own context; it may depend on "
        "uninitialized memory" UNSUPPORTED_CALL("fork"));
}

void require_context(void) {
  if (!is_context_borrowed) return;
  int error = errno;
  // A handler would set an event in the channel.
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, &(sigset_t){{UINT64_MAX}}, &mask);
  loan->is_migrated = true;
  release_borrowed_context();
  channel = fork_hooks->start_context(borrower.snapshot, 0);
  free_snapshot_chunks(borrower.snapshot);
  uint64_t position = 0;
  for (struct journal_entry *entry = borrower.journal, *next; entry; entry = next) {
    entry->is_reply ? replay_reply(entry) : replay_request(entry, position++);
    next = entry->next;
    free(entry);
  }
  set_thread_event(EVENT_SIGNAL, has_signal_frames());
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  errno = error;
}

void check_loan(void) {
  if (loan->has_device_faulted || getppid() != loan->lender) require_context();
}

void begin_revocable_wait(void) { borrower.wait_number = ++loan->wait_number; }

void end_revocable_wait(void) {
  if (!atomic_compare_exchange_strong(&loan->wait_number, &borrower.wait_number, borrower.wait_number + 1))
    require_context();
}

int serve_require_context(void) { return require_context(), 0; }
