#include "wrapper/launcher/isolation.h"

#include "rpc-host/private_descriptors.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/allocation.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_reserved[PROGRAM_DESCRIPTOR_COUNT];
static char **saved_environment;

int duplicate_to_private_range(int descriptor) {
  return fcntl(descriptor, F_DUPFD_CLOEXEC, get_first_private_descriptor());
}

int move_to_private_range(int descriptor) {
  int private_descriptor = duplicate_to_private_range(descriptor);
  close(descriptor);
  return private_descriptor;
}

static bool has_prefix(const char *string, const char *prefix) {
  return !strncmp(string, prefix, strlen(prefix));
}

static char **filter_environment(const char *const *excluded_prefixes) {
  size_t count = 0;
  while (environ[count]) count++;
  char **copy = allocate_zeroed((count + 1) * sizeof *copy), **end = copy;
  for (char **entry = environ; *entry; entry++) {
    const char *const *prefix = excluded_prefixes;
    while (*prefix && !has_prefix(*entry, *prefix)) prefix++;
    if (!*prefix) *end++ = *entry;
  }
  return copy;
}

char **get_program_environment(void) {
  if (!saved_environment)
    saved_environment = filter_environment((const char *[]){INTERNAL_SETTING_PREFIX, nullptr});
  return saved_environment;
}

void begin_isolation(bool debugs_runtime) {
  get_program_environment();
  // The OpenMP variables configure the program's parallel regions, and must not affect the target region that
  // it runs in.
  environ = filter_environment((const char *[]){"OMP_", "KMP_", "GOMP_", nullptr});
  setenv("OMP_TARGET_OFFLOAD", "mandatory", true);
  setenv("KMP_AFFINITY", "disabled", true);
  if (debugs_runtime) setenv("LIBOMPTARGET_DEBUG", "1", false);

  int placeholder = open("/", O_PATH | O_CLOEXEC), limit = get_first_private_descriptor();
  for (int descriptor = placeholder; descriptor >= 0;
       descriptor = fcntl(placeholder, F_DUPFD_CLOEXEC, descriptor)) {
    if (descriptor >= limit) {
      close(descriptor);
      break;
    }
    is_reserved[descriptor] = true;
  }
}

void end_isolation(void) {
  assert(saved_environment);
  environ = saved_environment;
  for (int descriptor = 0; descriptor < PROGRAM_DESCRIPTOR_COUNT; descriptor++)
    if (is_reserved[descriptor]) close(descriptor);
}
