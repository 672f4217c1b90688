// The lookups in the system's databases that need more than a generated stub.
#include <grp.h>
#include <ifaddrs.h>
#include <mntent.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <utmpx.h>

#include "wrapper/runtime/core/lazy_calls.h"

int getgrouplist(const char *user, gid_t group, gid_t *groups, int *ngroups) {
  return (int)HOST(getgrouplist, user, group, groups, ngroups, *ngroups);
}

// If `entry` is null, the result is in a block that the next call overwrites.
static int find_host(struct host_query query, struct hostent *entry, char *buffer, size_t size,
                     struct hostent **result, int *h_errnop) {
  int error = (int)HOST(find_host, &query, entry, buffer, size, result);
  if (!*result) *h_errnop = query.error;
  return error;
}

int gethostbyname2_r(const char *name, int af, struct hostent *ret, char *buf, size_t buflen,
                     struct hostent **result, int *h_errnop) {
  return find_host((struct host_query){name, .family = af, .is_name = true}, ret, buf, buflen, result,
                   h_errnop);
}

int gethostbyname_r(const char *name, struct hostent *ret, char *buf, size_t buflen, struct hostent **result,
                    int *h_errnop) {
  return gethostbyname2_r(name, AF_INET, ret, buf, buflen, result, h_errnop);
}

int gethostbyaddr_r(const void *addr, socklen_t len, int type, struct hostent *ret, char *buf, size_t buflen,
                    struct hostent **result, int *h_errnop) {
  return find_host((struct host_query){addr, len, type}, ret, buf, buflen, result, h_errnop);
}

struct hostent *gethostbyname2(const char *name, int af) {
  struct hostent *result;
  return gethostbyname2_r(name, af, nullptr, nullptr, 0, &result, &h_errno), result;
}

struct hostent *gethostbyaddr(const void *addr, socklen_t len, int type) {
  struct hostent *result;
  return gethostbyaddr_r(addr, len, type, nullptr, nullptr, 0, &result, &h_errno), result;
}

void herror(const char *s) {
  fprintf(stderr, "%s%s%s\n", s ? s : "", s && *s ? ": " : "", hstrerror(h_errno));
}

// Each of these lists is one block.
void freeifaddrs(struct ifaddrs *ifa) { free(ifa); }
void if_freenameindex(struct if_nameindex *ptr) { free(ptr); }

FILE *setmntent(const char *filename, const char *type) {
  char mode[strlen(type) + sizeof "e"];
  stpcpy(stpcpy(mode, type), "e");
  return fopen(filename, mode);
}

int endmntent(FILE *stream) {
  if (stream) fclose(stream);
  return 1;
}

struct mntent *getmntent_r(FILE *stream, struct mntent *mntbuf, char *buf, int buflen) {
  struct mntent *result;
  int error = (int)HOST(getmntent_r, stream, mntbuf, buf, buflen, &result);
  if (error) errno = error;
  return result;
}

char *hasmntopt(const struct mntent *mnt, const char *opt) {
  size_t length = strlen(opt);
  for (char *option = mnt->mnt_opts;; option++) {
    if (!strncmp(option, opt, length) && strchr(",=", option[length])) return option;
    if (!(option = strchr(option, ','))) return nullptr;
  }
}

static struct utmpx *copy_login_record(uint64_t host_record) {
  static struct utmpx record;
  return host_record ? HOST(copy_from_host, &record, host_record, sizeof record), &record : nullptr;
}

struct utmpx *getutxent(void) { return copy_login_record(HOST(getutxent)); }
struct utmpx *getutxid(const struct utmpx *id) { return copy_login_record(HOST(getutxid, id)); }
struct utmpx *getutxline(const struct utmpx *line) { return copy_login_record(HOST(getutxline, line)); }
