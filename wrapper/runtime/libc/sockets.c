// The socket functions that need more than a generated stub, or need no host call.
#include "wrapper/runtime/core/channel.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>

const struct in6_addr in6addr_any = IN6ADDR_ANY_INIT, in6addr_loopback = IN6ADDR_LOOPBACK_INIT;

uint16_t(htons)(uint16_t hostshort) { return __builtin_bswap16(hostshort); }
uint16_t(ntohs)(uint16_t netshort) { return __builtin_bswap16(netshort); }
uint32_t(htonl)(uint32_t hostlong) { return __builtin_bswap32(hostlong); }
uint32_t(ntohl)(uint32_t netlong) { return __builtin_bswap32(netlong); }

static int resolver_errno;

int *__h_errno_location(void) { return &resolver_errno; }
struct hostent *gethostbyname(const char *name) {
  return (struct hostent *)HOST(gethostbyname, name, &resolver_errno);
}

ssize_t send(int socket, const void *buffer, size_t length, int flags) {
  return sendto(socket, buffer, length, flags, (struct sockaddr *)nullptr, 0);
}

ssize_t recv(int socket, void *buffer, size_t length, int flags) {
  return recvfrom(socket, buffer, length, flags, (struct sockaddr *)nullptr, nullptr);
}

// An error is reported only if no message was transferred.
int sendmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags) {
  for (unsigned i = 0; i < count; i++) {
    ssize_t size = sendmsg(socket, &messages[i].msg_hdr, flags);
    if (size < 0) return i ? (int)i : -1;
    messages[i].msg_len = size;
  }
  return (int)count;
}

// As on Linux, `timeout` is checked only after each message.
int recvmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout) {
  enum { NANOSECONDS_PER_SECOND = 1000000000 };
  int64_t deadline = timeout ? (int64_t)HOST(get_clock_time, CLOCK_MONOTONIC) +
                                   timeout->tv_sec * NANOSECONDS_PER_SECOND + timeout->tv_nsec
                             : 0;
  for (unsigned i = 0; i < count; i++) {
    ssize_t size = recvmsg(socket, &messages[i].msg_hdr,
                           (flags & ~MSG_WAITFORONE) | (i && flags & MSG_WAITFORONE ? MSG_DONTWAIT : 0));
    if (size < 0) return i ? (int)i : -1;
    messages[i].msg_len = size;
    if (!timeout) continue;
    int64_t remaining = deadline - (int64_t)HOST(get_clock_time, CLOCK_MONOTONIC);
    *timeout = remaining > 0
                   ? (struct timespec){remaining / NANOSECONDS_PER_SECOND, remaining % NANOSECONDS_PER_SECOND}
                   : (struct timespec){};
    if (remaining <= 0) return (int)i + 1;
  }
  return (int)count;
}

void freeaddrinfo(struct addrinfo *ai) { free(ai); }

struct cmsghdr *__cmsg_nxthdr(struct msghdr *mhdr, struct cmsghdr *cmsg) {
  char *next = (char *)cmsg + CMSG_ALIGN(cmsg->cmsg_len);
  bool fits = next + sizeof *cmsg <= (char *)mhdr->msg_control + mhdr->msg_controllen;
  return cmsg->cmsg_len >= sizeof *cmsg && fits ? (struct cmsghdr *)next : nullptr;
}
