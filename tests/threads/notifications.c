// RUN: env OPT_LEVELS=-O2 compare-with-native %s -std=gnu23
// Asynchronous I/O, timers and message queues that start a thread, and futexes.
#include "check.h"

#include <aio.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static unsigned notified_value;

static void publish_value(union sigval value) {
  __atomic_store_n(&notified_value, value.sival_int, __ATOMIC_RELEASE);
  syscall(SYS_futex, &notified_value, FUTEX_WAKE_PRIVATE, 1);
}

static struct sigevent create_event(int value) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_int = value};
  event.sigev_notify_function = publish_value;
  return event;
}

static unsigned wait_for_value(void) {
  unsigned value;
  while (!(value = __atomic_exchange_n(&notified_value, 0, __ATOMIC_ACQUIRE)))
    syscall(SYS_futex, &notified_value, FUTEX_WAIT_PRIVATE, 0, nullptr);
  return value;
}

static void test_asynchronous_io(void) {
  char bytes[8] = "";
  int descriptor = open("file", O_CREAT | O_RDWR, 0600), ends[2];
  struct aiocb first = {descriptor, LIO_WRITE, .aio_buf = "abcd", .aio_nbytes = 4,
                        .aio_sigevent.sigev_notify = SIGEV_NONE},
               second = first;
  second.aio_offset = 3;
  PRINT_WITH_ERRNO(lio_listio(LIO_WAIT, (struct aiocb *[]){&first, nullptr, &second}, 3, nullptr));
  first.aio_lio_opcode = LIO_READ;
  first.aio_buf = bytes;
  first.aio_nbytes = sizeof bytes;
  struct sigevent event = create_event(1);
  PRINT_INTEGER(lio_listio(LIO_NOWAIT, (struct aiocb *[]){&first}, 1, &event));
  PRINT_INTEGER(wait_for_value());
  printf("%zd %s\n", aio_return(&first), bytes);

  pipe(ends);
  first.aio_fildes = ends[0];
  second = first;
  first.aio_sigevent = create_event(2);
  PRINT_INTEGER(aio_read(&first) + aio_read(&second));
  PRINT_WITH_ERRNO(aio_suspend((const struct aiocb *[]){&first}, 1, &(struct timespec){0, 1000000}));
  PRINT_INTEGER(aio_cancel(ends[0], &second));
  printf("%d %d\n", aio_error(&first), aio_error(&second));
  write(ends[1], "xy", 2);
  PRINT_INTEGER(wait_for_value());
  printf("%zd %s\n", aio_return(&first), bytes);
}

int main(void) {
  PRINT_WITH_ERRNO(syscall(SYS_futex, &notified_value, FUTEX_WAIT_PRIVATE, 1, nullptr));
  PRINT_WITH_ERRNO(syscall(SYS_futex, &notified_value, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, 1000}));
  test_asynchronous_io();

  struct sigevent event = create_event(3);
  timer_t timer;
  PRINT_INTEGER(timer_create(CLOCK_MONOTONIC, &event, &timer));
  for (int i = 0; i < 2; i++) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, nullptr);
    PRINT_INTEGER(wait_for_value());
  }
  PRINT_INTEGER(timer_delete(timer));

  char name[32], message[8] = "";
  snprintf(name, sizeof name, "/omp-gpu-test-%d", getpid());
  mqd_t queue =
      mq_open(name, O_CREAT | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 2, .mq_msgsize = sizeof message});
  unsigned priority = 0;
  event = create_event(4);
  mq_unlink(name);
  // A sandbox may lack message queues.
  if (!mq_notify(queue, &event) && !mq_send(queue, "text", 4, 9)) PRINT_INTEGER(wait_for_value());
  PRINT_INTEGER(mq_receive(queue, message, sizeof message, &priority) + priority);
  PRINT_STRING(message);
}
