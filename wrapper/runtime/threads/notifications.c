// For SIGEV_THREAD, the host queues each notification, and a dispatcher thread starts a thread for it.
#include "wrapper/runtime/threads/notifications.h"

#include <mqueue.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "wrapper/runtime/core/lazy_calls.h"
#include "wrapper/runtime/threads/posix_thread.h"

int start_helper_thread(void *(*function)(void *), void *argument, size_t stack_size) {
  struct thread_attributes attributes = {stack_size, PTHREAD_CREATE_DETACHED};
  sigset_t mask = {};
  pthread_sigmask(SIG_SETMASK, &(sigset_t){{UINT64_MAX}}, &mask);
  int error = pthread_create(&(pthread_t){}, (pthread_attr_t *)&attributes, function, argument);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  return error;
}

static struct notification describe_notification(const struct sigevent *event) {
  const struct thread_attributes *attributes =
      (const struct thread_attributes *)event->sigev_notify_attributes;
  return (struct notification){event->sigev_notify_function, event->sigev_value,
                               attributes ? attributes->stack_size : 0};
}

static void *run_notification(void *argument) {
  struct notification notification = *(struct notification *)argument;
  free(argument);
  notification.function(notification.value);
  return nullptr;
}

// As in glibc, the notification is lost if no thread can start.
static void start_notification(struct notification notification) {
  struct notification *copy = malloc(sizeof *copy);
  if (copy) *copy = notification;
  if (copy && start_helper_thread(run_notification, copy, notification.stack_size)) free(copy);
}

void send_notification(const struct sigevent *event) {
  if (event->sigev_notify == SIGEV_THREAD) start_notification(describe_notification(event));
  if (event->sigev_notify != SIGEV_SIGNAL || !event->sigev_signo) return;
  siginfo_t info = {.si_signo = event->sigev_signo, .si_code = SI_ASYNCIO};
  info.si_pid = getpid();
  info.si_uid = getuid();
  info.si_value = event->sigev_value;
  HOST(queue_process_signal, SYS_rt_sigqueueinfo, info.si_pid, info.si_signo, &info);
}

static void *dispatch_notifications(void *) {
  for (struct notification notification;;)
    if (!HOST(wait_for_notification, &notification)) start_notification(notification);
}

// If `*event` asks for a thread, replaces it with `host_event`, which asks the host to queue the notification.
static bool translate_event(const struct sigevent **event, struct sigevent *host_event) {
  static pthread_mutex_t mutex;
  static bool has_dispatcher;
  if (!*event || (*event)->sigev_notify != SIGEV_THREAD) return true;
  pthread_mutex_lock(&mutex);
  bool is_running = has_dispatcher =
      has_dispatcher || !start_helper_thread(dispatch_notifications, nullptr, 0);
  pthread_mutex_unlock(&mutex);
  if (!is_running) return errno = EAGAIN, false;
  struct notification notification = describe_notification(*event);
  HOST(prepare_notification, &notification, host_event);
  *event = host_event;
  return true;
}

int timer_create(clockid_t clockid, struct sigevent *evp, timer_t *timerid) {
  const struct sigevent *event = evp;
  struct sigevent host_event;
  return translate_event(&event, &host_event) ? (int)HOST(timer_create, clockid, event, timerid) : -1;
}

int mq_notify(mqd_t mqdes, const struct sigevent *notification) {
  struct sigevent host_event;
  return translate_event(&notification, &host_event) ? (int)HOST(mq_notify, mqdes, notification) : -1;
}
