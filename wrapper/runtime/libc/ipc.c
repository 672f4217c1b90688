// The functions of System V IPC and message queues whose argument sizes depend on other arguments.
#include <fcntl.h>
#include <mqueue.h>
#include <stdarg.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "wrapper/runtime/core/lazy_calls.h"

// A message starts with its type. The kernel rejects a negative size before it accesses the message.
static size_t get_message_size(size_t msgsz) { return (ssize_t)msgsz < 0 ? 0 : sizeof(long) + msgsz; }

int msgsnd(int msqid, const void *msgp, size_t msgsz, int msgflg) {
  return (int)HOST(msgsnd, msqid, msgp, msgsz, msgflg, get_message_size(msgsz));
}

ssize_t msgrcv(int msqid, void *msgp, size_t msgsz, long msgtyp, int msgflg) {
  return (ssize_t)HOST(msgrcv, msqid, msgp, msgsz, msgtyp, msgflg, get_message_size(msgsz));
}

int msgctl(int msqid, int cmd, struct msqid_ds *buf) {
  size_t size = cmd == IPC_RMID                      ? 0
                : cmd == IPC_INFO || cmd == MSG_INFO ? sizeof(struct msginfo)
                                                     : sizeof *buf;
  return (int)HOST(msgctl, msqid, cmd, buf, size);
}

int shmctl(int shmid, int cmd, struct shmid_ds *buf) {
  size_t size = cmd == IPC_RMID || cmd == SHM_LOCK || cmd == SHM_UNLOCK ? 0
                : cmd == IPC_INFO                                       ? sizeof(struct shminfo)
                : cmd == SHM_INFO                                       ? sizeof(struct shm_info)
                                                                        : sizeof *buf;
  return (int)HOST(shmctl, shmid, cmd, buf, size);
}

int semctl(int semid, int semnum, int cmd, ...) {
  va_list ap;
  va_start(ap);
  uint64_t argument = va_arg(ap, uint64_t);
  va_end(ap);
  struct semid_ds status;
  switch (cmd) {
  case IPC_STAT:
  case IPC_SET:
  case SEM_STAT:
  case SEM_STAT_ANY: return (int)HOST(semctl, semid, semnum, cmd, argument, sizeof status);
  case IPC_INFO:
  case SEM_INFO: return (int)HOST(semctl, semid, semnum, cmd, argument, sizeof(struct seminfo));
  case GETALL:
  case SETALL:
    if (HOST(semctl, semid, 0, IPC_STAT, &status, sizeof status)) return -1;
    return (int)HOST(semctl, semid, semnum, cmd, argument, status.sem_nsems * sizeof(unsigned short));
  default: return (int)HOST(semctl_with_value, semid, semnum, cmd, argument);
  }
}

mqd_t mq_open(const char *name, int oflag, ...) {
  va_list ap;
  va_start(ap);
  mode_t mode = oflag & O_CREAT ? va_arg(ap, mode_t) : 0;
  const struct mq_attr *attr = oflag & O_CREAT ? va_arg(ap, const struct mq_attr *) : nullptr;
  va_end(ap);
  return (mqd_t)HOST(mq_open, name, oflag, mode, attr);
}
