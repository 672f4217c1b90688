// RUN: env OPT_LEVELS=-O2 compare-with-native %s -std=gnu23
// The less common interfaces to the kernel and the system's databases.
#include "check.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <ifaddrs.h>
#include <mntent.h>
#include <net/if.h>
#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>
#include <utmpx.h>
#include <wordexp.h>

static void test_program_break(void) {
  // The native malloc moves the break too, so nothing is printed until it is restored.
  char *start = sbrk(0), *first = sbrk(3), *second = sbrk(3 * 4096);
  *(volatile long *)second = second[3 * 4096 - 1] = 7;
  long sum = *(volatile long *)second;
  char *end = sbrk(-3 * 4096), *regrown = sbrk(3 * 4096);
  sum += regrown[3 * 4096 - 1];
  int result = brk(start);
  printf("%td %td %td %ld %d %d\n", first - start, second - start, end - start, sum, result,
         sbrk(0) == start);
  PRINT_WITH_ERRNO(sbrk(INTPTR_MAX / 2));
}

static void test_system_calls(void) {
  char buffer[64] = "";
  PRINT_INTEGER(syscall(SYS_gettid) == getpid());
  int descriptor = (int)syscall(SYS_openat, AT_FDCWD, "file", O_CREAT | O_RDWR, 0600);
  PRINT_WITH_ERRNO(syscall(SYS_write, descriptor, "0123456789", 10));
  PRINT_WITH_ERRNO(syscall(SYS_pread64, descriptor, buffer, 4, 3));
  PRINT_WITH_ERRNO(syscall(SYS_close, -1));
  PRINT_WITH_ERRNO(pwritev(descriptor, (struct iovec[]){{"ab", 2}, {"cd", 2}}, 2, 1));
  PRINT_WITH_ERRNO(preadv(descriptor, (struct iovec[]){{buffer + 4, 3}, {buffer + 7, 20}}, 2, 0));
  PRINT_STRING(buffer);
  struct statx status;
  PRINT_WITH_ERRNO(statx(AT_FDCWD, "file", 0, STATX_SIZE, &status) + status.stx_size);
  PRINT_WITH_ERRNO(renameat2(AT_FDCWD, "file", AT_FDCWD, ".", RENAME_NOREPLACE));
  PRINT_WITH_ERRNO(prctl(PR_SET_NAME, "a name that is too long") + prctl(PR_GET_NAME, buffer));
  PRINT_STRING(buffer);
  PRINT_STRING((char *)getauxval(AT_PLATFORM));
  PRINT_INTEGER(getauxval(AT_PAGESZ));
  PRINT_INTEGER(makedev(0x12345, 0x6789a));
  PRINT_INTEGER(major(0x123456789abcdef) + minor(0x123456789abcdef));
  PRINT_WITH_ERRNO(mlockall(0));
  clockid_t clock;
  PRINT_INTEGER(clock_getcpuclockid(0, &clock) + clock_gettime(clock, &(struct timespec){}));

  struct dirent **entries, entry, *result;
  PRINT_INTEGER(scandirat(AT_FDCWD, ".", &entries, nullptr, alphasort));
  PRINT_STRING(entries[2]->d_name);
  DIR *directory = opendir(".");
  int entry_count = 0;
  while (!readdir_r(directory, &entry, &result) && result) entry_count++;
  PRINT_INTEGER(entry_count);

  dup2(descriptor, 300);
  closefrom(descriptor);
  PRINT_WITH_ERRNO(fcntl(descriptor, F_GETFD) + fcntl(300, F_GETFD));
}

static void test_events(void) {
  int poller = epoll_create1(0), counter = eventfd(0, 0), sockets[2];
  struct epoll_event events[2] = {{EPOLLIN, {.u32 = 7}}, {0, {.u32 = 9}}};
  PRINT_WITH_ERRNO(epoll_ctl(poller, EPOLL_CTL_ADD, counter, events) + eventfd_write(counter, 3));
  PRINT_WITH_ERRNO(epoll_wait(poller, events, 2, -1));
  printf("%u %u\n", events[0].data.u32, events[1].data.u32);

  char bytes[3][4] = {"ab", "c"};
  struct iovec vectors[] = {{bytes[0], 2}, {bytes[1], 1}, {bytes[2], 3}};
  struct mmsghdr messages[3] = {};
  for (int i = 0; i < 3; i++) messages[i].msg_hdr = (struct msghdr){.msg_iov = &vectors[i], .msg_iovlen = 1};
  socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets);
  PRINT_WITH_ERRNO(sendmmsg(sockets[0], messages, 2, 0));
  vectors[0].iov_base = bytes[2];
  PRINT_INTEGER(recvmmsg(sockets[1], messages, 3, MSG_WAITFORONE, nullptr));
  PRINT_STRING(bytes[2]);

  PRINT_INTEGER(sighold(SIGUSR1) + (sigset(SIGUSR1, SIG_IGN) == SIG_HOLD) + sigblock(1 << (SIGUSR2 - 1)));
  PRINT_INTEGER(sigsetmask(0));
  // The mask discards the message before it is sent.
  openlog("test", 0, LOG_USER);
  PRINT_INTEGER(setlogmask(LOG_MASK(LOG_EMERG)));
  syslog(LOG_DEBUG, "%d", 1);
  closelog();
}

static void test_ipc(void) {
  struct {
    long type;
    char text[8];
  } message = {5, "message"};
  struct msqid_ds status = {};
  int queue = msgget(IPC_PRIVATE, 0600), semaphores = semget(IPC_PRIVATE, 2, 0600);
  PRINT_WITH_ERRNO(msgsnd(queue, &message, 3, 0));
  PRINT_WITH_ERRNO(msgctl(queue, IPC_STAT, &status) + status.msg_qnum);
  message = (typeof(message)){0, "-------"};
  PRINT_WITH_ERRNO(msgrcv(queue, &message, 8, 0, IPC_NOWAIT) + message.type);
  PRINT_STRING(message.text);
  PRINT_WITH_ERRNO(msgctl(queue, IPC_RMID, nullptr));
  unsigned short values[] = {3, 4, 5};
  PRINT_WITH_ERRNO(semctl(semaphores, 0, SETALL, values) + semctl(semaphores, 1, SETVAL, 9));
  PRINT_WITH_ERRNO(semop(semaphores, &(struct sembuf){0, -1, IPC_NOWAIT}, 1) +
                   semctl(semaphores, 0, GETALL, values));
  printf("%d %d %d\n", values[0], values[1], values[2]);
  PRINT_WITH_ERRNO(semctl(semaphores, 0, IPC_RMID));

  int segment = shmget(IPC_PRIVATE, 5000, 0600);
  char *bytes = shmat(segment, nullptr, 0);
  memcpy(bytes + 4094, "shared", sizeof "shared");
  PRINT_WITH_ERRNO(shmdt(bytes + 1));
  PRINT_WITH_ERRNO(shmdt(bytes));
  bytes = shmat(segment, nullptr, SHM_RDONLY);
  PRINT_STRING(bytes + 4094);
  PRINT_WITH_ERRNO(shmctl(segment, IPC_RMID, nullptr));
  PRINT_WITH_ERRNO(shmdt(bytes));
  PRINT_WITH_ERRNO(shmat(segment, nullptr, 0));
}

static void test_databases(void) {
  char buffer[1024];
  struct group group, *found_group;
  PRINT_INTEGER(getgrgid_r(0, &group, buffer + 1, sizeof buffer - 1, &found_group));
  printf("%s %d\n", found_group->gr_name, !found_group->gr_mem[0]);
  PRINT_INTEGER(getgrnam_r("root", &group, buffer, 2, &found_group));
  PRINT_STRING(getgrent()->gr_name);
  gid_t groups[64];
  int group_count = 0;
  PRINT_INTEGER(getgrouplist("root", 12, groups, &group_count));
  PRINT_INTEGER(getgrouplist("root", 12, groups, &group_count) + groups[0]);
  const struct protoent *protocol = getprotobynumber(6);
  PRINT_STRING(protocol ? protocol->p_aliases[0] : nullptr);
  const struct servent *service = getservbyport(htons(22), "tcp");
  PRINT_STRING(service ? service->s_name : nullptr);

  // A numeric address needs no name server.
  struct hostent host, *found_host;
  int error;
  PRINT_INTEGER(gethostbyname_r("127.0.0.1", &host, buffer, sizeof buffer, &found_host, &error));
  printf("%s %d\n", found_host->h_name, found_host->h_addr_list[0][0]);
  PRINT_INTEGER(gethostbyname("127.0.0.2")->h_addr_list[0][3]);
  struct ifaddrs *interfaces;
  if (!getifaddrs(&interfaces)) {
    for (const struct ifaddrs *entry = interfaces; entry; entry = entry->ifa_next)
      if (entry->ifa_flags & IFF_LOOPBACK && entry->ifa_addr)
        printf("%s %d\n", entry->ifa_name, entry->ifa_addr->sa_family);
    freeifaddrs(interfaces);
  }
  struct if_nameindex *names = if_nameindex();
  PRINT_STRING(names ? names->if_name : nullptr);

  FILE *table = setmntent("mounts", "w+");
  fputs("a /b\\040c ext4 rw,size=3 0 1\nd /e f ro 0 0\n", table);
  rewind(table);
  struct mntent *mount = getmntent(table), second_mount;
  printf("%s %s %d\n", mount->mnt_dir, hasmntopt(mount, "size"), !hasmntopt(mount, "r"));
  PRINT_STRING(getmntent_r(table, &second_mount, buffer, sizeof buffer)->mnt_opts);
  endmntent(table);

  fclose(fopen("logins", "w"));
  utmpxname("logins");
  PRINT_STRING(pututxline(&(struct utmpx){USER_PROCESS, .ut_id = "1", .ut_user = "user"})->ut_user);
  setutxent();
  PRINT_STRING(getutxent()->ut_user);
}

static void test_word_expansion(void) {
  wordexp_t list = {.we_offs = 1};
  setenv("WORDS", "a b", true);
  PRINT_INTEGER(wordexp("$WORDS \"$WORDS\" fi*", &list, WRDE_DOOFFS));
  PRINT_INTEGER(wordexp("$((6 * 7)) $(echo c)", &list, WRDE_DOOFFS | WRDE_APPEND));
  PRINT_INTEGER(wordexp("a | b", &(wordexp_t){}, 0));
  for (size_t i = 0; i < list.we_wordc + 2; i++) PRINT_STRING(list.we_wordv[i]);
  PRINT_INTEGER(wordexp("", &list, WRDE_REUSE) + list.we_wordc);
  wordfree(&list);
}

int main(void) {
  test_program_break();
  test_system_calls();
  test_events();
  test_ipc();
  test_databases();
  test_word_expansion();
}
