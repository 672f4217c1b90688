#include "rpc-host/errors.h"

#include <stdlib.h>
#include <string.h>
#include <syslog.h>

// glibc keeps the pointer, so `identity` is copied.
int serve_openlog(const char *identity, int option, int facility) {
  static char *current_identity;
  char *copy = identity ? strdup(identity) : nullptr;
  if (identity && !copy) report_out_of_memory(strlen(identity));
  openlog(copy, option, facility);
  if (!copy) return 0;
  free(current_identity);
  current_identity = copy;
  return 0;
}
