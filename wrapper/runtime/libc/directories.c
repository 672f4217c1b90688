// <dirent.h> and <glob.h>.
#include "wrapper/runtime/core/channel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

struct __dirstream {
  uint64_t handle;
  struct dirent entry;
};

static DIR *create_directory_stream(uint64_t handle) {
  DIR *dirp = handle ? malloc(sizeof *dirp) : nullptr;
  if (dirp)
    dirp->handle = handle;
  else if (handle)
    HOST(closedir, handle);
  return dirp;
}

DIR *opendir(const char *dirname) { return create_directory_stream(HOST(opendir, dirname)); }
DIR *fdopendir(int fd) { return create_directory_stream(HOST(fdopendir, fd)); }
struct dirent *readdir(DIR *dirp) {
  return HOST(readdir, dirp->handle, &dirp->entry) ? nullptr : &dirp->entry;
}

int readdir_r(DIR *dirp, struct dirent *entry, struct dirent **result) {
  int saved_errno = errno;
  struct dirent copy;
  errno = 0;
  // `entry` may be too short for the structure's padding.
  *result = HOST(readdir, dirp->handle, &copy)
                ? nullptr
                : memcpy(entry, &copy, offsetof(struct dirent, d_name) + strlen(copy.d_name) + 1);
  int error = *result ? 0 : errno;
  errno = saved_errno;
  return error;
}

void rewinddir(DIR *dirp) { HOST(rewinddir, dirp->handle); }
void seekdir(DIR *dirp, long loc) { HOST(seekdir, dirp->handle, loc); }
long telldir(DIR *dirp) { return (long)HOST(telldir, dirp->handle); }
int dirfd(DIR *dirp) { return (int)HOST(dirfd, dirp->handle); }

int closedir(DIR *dirp) {
  int result = (int)HOST(closedir, dirp->handle);
  free(dirp);
  return result;
}

int alphasort(const struct dirent **d1, const struct dirent **d2) {
  return strcoll((*d1)->d_name, (*d2)->d_name);
}
int versionsort(const struct dirent **d1, const struct dirent **d2) {
  return strverscmp((*d1)->d_name, (*d2)->d_name);
}

// Closes `dirp`, which may be null.
static int scan_directory(DIR *dirp, struct dirent ***namelist, int (*filter)(const struct dirent *),
                          int (*compar)(const struct dirent **, const struct dirent **)) {
  if (!dirp) return -1;
  struct dirent **entries = nullptr, *entry;
  size_t count = 0;
  while ((entry = readdir(dirp))) {
    if (filter && !filter(entry)) continue;
    struct dirent **new_entries =
        reallocarray(entries, (size_t)2 << (63 - __builtin_clzl(count + 1)), sizeof *entries);
    if (new_entries) entries = new_entries;
    if (!new_entries || !(entries[count] = malloc(sizeof *entry))) break;
    *entries[count++] = *entry;
  }
  closedir(dirp);
  if (entry) {
    while (count) free(entries[--count]);
    free(entries);
    return -1;
  }
  if (compar && count) qsort(entries, count, sizeof *entries, (int (*)(const void *, const void *))compar);
  *namelist = entries;
  return (int)count;
}

int scandir(const char *dirname, struct dirent ***namelist, int (*filter)(const struct dirent *),
            int (*compar)(const struct dirent **, const struct dirent **)) {
  return scan_directory(opendir(dirname), namelist, filter, compar);
}

int scandirat(int dirfd, const char *dirname, struct dirent ***namelist, int (*filter)(const struct dirent *),
              int (*compar)(const struct dirent **, const struct dirent **)) {
  int fd = openat(dirfd, dirname, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *dirp = fd < 0 ? nullptr : fdopendir(fd);
  return scan_directory(dirp, namelist, filter, compar);
}

int glob(const char *pattern, int flags, int (*errfunc)(const char *, int), glob_t *pglob) {
  return (int)HOST(glob, pattern, flags, errfunc, pglob);
}

void globfree(glob_t *pglob) {
  for (size_t i = 0; i < pglob->gl_pathc; i++) free(pglob->gl_pathv[pglob->gl_offs + i]);
  free(pglob->gl_pathv);
  pglob->gl_pathv = nullptr;
  pglob->gl_pathc = 0;
}
