// Socket calls whose arguments contain pointers, and getaddrinfo.
#include "rpc-host/descriptors.h"
#include "rpc-host/packing.h"
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"

#include <arpa/inet.h>
#include <limits.h>
#include <netdb.h>
#include <sys/param.h>
#include <sys/socket.h>

static const struct iovec *read_device_vectors(const struct msghdr *message) {
  if (message->msg_iovlen > IOV_MAX) return nullptr;
  return read_remote_bytes((uint64_t)message->msg_iov, message->msg_iovlen * sizeof(struct iovec));
}

static struct msghdr create_host_message(const struct msghdr *message, const struct iovec *vectors,
                                         bool is_input) {
  struct msghdr copy = *message;
  copy.msg_name = read_remote_bytes((uint64_t)message->msg_name, message->msg_namelen);
  copy.msg_control = read_remote_bytes((uint64_t)message->msg_control, message->msg_controllen);
  copy.msg_iov = create_host_vectors(vectors, (ssize_t)message->msg_iovlen, is_input);
  return copy;
}

ssize_t serve_sendmsg(int socket, const struct msghdr *message, int flags) {
  struct msghdr copy = create_host_message(message, read_device_vectors(message), true);
  return MAY_BLOCK(sendmsg(socket, &copy, flags));
}

ssize_t serve_recvmsg(int socket, struct msghdr *message, int flags) {
  const struct iovec *vectors = read_device_vectors(message);
  struct msghdr copy = create_host_message(message, vectors, false);
  ssize_t size = MAY_BLOCK(recvmsg(socket, &copy, flags));
  if (size < 0) return size;
  if (copy.msg_name)
    write_remote_bytes((uint64_t)message->msg_name, copy.msg_name,
                       MIN(message->msg_namelen, copy.msg_namelen));
  if (copy.msg_control)
    write_remote_bytes((uint64_t)message->msg_control, copy.msg_control, copy.msg_controllen);
  message->msg_namelen = copy.msg_namelen;
  message->msg_controllen = copy.msg_controllen;
  message->msg_flags = copy.msg_flags;
  return scatter_vectors(vectors, copy.msg_iov, (ssize_t)copy.msg_iovlen, size);
}

// The whole list is allocated as one block, which the device's freeaddrinfo frees.
int serve_getaddrinfo(const char *node, const char *service, const struct addrinfo *hints, uint64_t *result) {
  struct addrinfo *list;
  int error = MAY_BLOCK(getaddrinfo(node, service, hints, &list));
  if (error) return error;
  struct pack_buffer buffer = {};
  size_t offset = pack_bytes(&buffer, list, sizeof *list);
  for (const struct addrinfo *entry = list; entry; entry = entry->ai_next) {
    pack_field(&buffer, offset + offsetof(struct addrinfo, ai_addr), entry->ai_addr, entry->ai_addrlen);
    pack_string(&buffer, offset + offsetof(struct addrinfo, ai_canonname), entry->ai_canonname);
    offset = pack_field(&buffer, offset + offsetof(struct addrinfo, ai_next), entry->ai_next, sizeof *entry);
  }
  freeaddrinfo(list);
  return reallocate_and_store_block(&buffer, result) ? 0 : EAI_MEMORY;
}

static size_t get_address_size(int family) {
  return family == AF_INET6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
}

int serve_inet_pton(int family, const char *string, uint64_t address) {
  struct in6_addr parsed;
  int result = inet_pton(family, string, &parsed);
  if (result == 1) write_remote_bytes(address, &parsed, get_address_size(family));
  return result;
}

const char *serve_inet_ntop(int family, uint64_t address, char *buffer, socklen_t size) {
  return inet_ntop(family, read_remote_bytes(address, get_address_size(family)), buffer, size);
}
