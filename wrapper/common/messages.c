#include "wrapper/common/messages.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control_buffer {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
};

static struct msghdr create_message_header(struct iovec *vector, union control_buffer *control,
                                           unsigned descriptor_count) {
  assert(descriptor_count <= MAX_DESCRIPTORS);
  return (struct msghdr){.msg_iov = vector,
                         .msg_iovlen = 1,
                         .msg_control = descriptor_count ? control : nullptr,
                         .msg_controllen = descriptor_count ? CMSG_SPACE(descriptor_count * sizeof(int)) : 0};
}

bool send_message(int socket, const void *message, size_t size, const int *descriptors,
                  unsigned descriptor_count) {
  union control_buffer control = {.bytes = {}};
  struct iovec vector = {(void *)message, size};
  struct msghdr header = create_message_header(&vector, &control, descriptor_count);
  control.header = (struct cmsghdr){CMSG_LEN(descriptor_count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  if (descriptor_count) memcpy(CMSG_DATA(&control.header), descriptors, descriptor_count * sizeof(int));
  return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) == (ssize_t)size;
}

ssize_t receive_message(int socket, void *message, size_t size, int *descriptors, unsigned descriptor_count,
                        int flags) {
  union control_buffer control = {};
  struct iovec vector = {message, size};
  struct msghdr header = create_message_header(&vector, &control, descriptor_count);
  ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));
  size_t received_descriptor_count =
      received > 0 && header.msg_controllen ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
  for (unsigned i = 0; i < descriptor_count; i++)
    descriptors[i] = i < received_descriptor_count ? ((int *)CMSG_DATA(&control.header))[i] : -1;
  return received;
}
