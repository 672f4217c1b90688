// Messages with descriptors, on a SOCK_SEQPACKET socket.
#pragma once

#include <sys/types.h>

enum { MAX_DESCRIPTORS = 2 };
bool send_message(int socket, const void *message, size_t size, const int *descriptors,
                  unsigned descriptor_count);
// Returns the result of recvmsg. Descriptors that were not received are set to -1.
ssize_t receive_message(int socket, void *message, size_t size, int *descriptors, unsigned descriptor_count,
                        int flags);
