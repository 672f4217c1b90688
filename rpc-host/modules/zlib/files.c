// zlib's gz functions. The host's library owns each file.
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"
#include "wrapper/abi/zlib_file.h"

#include <errno.h>
#include <string.h>

static gzFile get_host_file(uint64_t address) {
  const struct zlib_file *file = read_remote_bytes(address, sizeof *file);
  return file ? file->host_file : nullptr;
}

static uint64_t create_device_file(gzFile file) {
  if (!file) return 0;
  uint64_t address = copy_to_remote_heap(&(struct zlib_file){.host_file = file}, sizeof(struct zlib_file));
  if (address) return address;
  gzclose(file);
  errno = ENOMEM;
  return 0;
}

uint64_t serve_gzopen(const char *path, const char *mode) {
  return create_device_file(MAY_BLOCK(gzopen(path, mode)));
}
[[gnu::alias("serve_gzopen")]] typeof(serve_gzopen) serve_gzopen64;
uint64_t serve_gzdopen(int descriptor, const char *mode) {
  return create_device_file(gzdopen(descriptor, mode));
}

static int close_file(int (*close_host_file)(gzFile file), uint64_t address) {
  gzFile file = get_host_file(address);
  int result = MAY_BLOCK(close_host_file(file));
  // A file that has the other mode stays open.
  if (result != Z_STREAM_ERROR) reallocate_remote(address, 0);
  return result;
}

int serve_gzclose(uint64_t address) { return close_file(gzclose, address); }
int serve_gzclose_r(uint64_t address) { return close_file(gzclose_r, address); }
int serve_gzclose_w(uint64_t address) { return close_file(gzclose_w, address); }

// The arguments after the file are integers, or pointers to the host's copies.
typedef uint64_t file_function(gzFile file, uint64_t first, uint64_t second);
static uint64_t forward_call(void *function, uint64_t address, uint64_t first, uint64_t second) {
  gzFile file = get_host_file(address);
  return MAY_BLOCK(((file_function *)function)(file, first, second));
}

// clang-format off
#define FORWARD(name) \
  uint64_t serve_##name(uint64_t address, uint64_t first, uint64_t second) { return forward_call(name, address, first, second); }
FORWARD(gzbuffer) FORWARD(gzsetparams) FORWARD(gzread) FORWARD(gzgets) FORWARD(gzgetc) FORWARD(gzgetc_) FORWARD(gzwrite)
FORWARD(gzputs) FORWARD(gzputc) FORWARD(gzflush) FORWARD(gzseek) FORWARD(gzseek64) FORWARD(gzrewind) FORWARD(gztell)
FORWARD(gztell64) FORWARD(gzoffset) FORWARD(gzoffset64) FORWARD(gzeof) FORWARD(gzdirect) FORWARD(gzerror) FORWARD(gzclearerr)

int serve_gzungetc(int character, uint64_t address) { return gzungetc(character, get_host_file(address)); }
// clang-format on

size_t serve_gzfread(void *items, size_t size, size_t count, uint64_t address) {
  gzFile file = get_host_file(address);
  return MAY_BLOCK(gzfread(items, size, count, file));
}

size_t serve_gzfwrite(const void *items, size_t size, size_t count, uint64_t address) {
  gzFile file = get_host_file(address);
  return MAY_BLOCK(gzfwrite(items, size, count, file));
}

// The device has formatted `string`. It goes through gzprintf, which limits the length, unless it has a null byte.
int serve_gzprintf(uint64_t address, const char *string, int length) {
  gzFile file = get_host_file(address);
  return MAY_BLOCK(memchr(string, 0, length) ? gzwrite(file, string, length)
                                             : gzprintf(file, "%.*s", length, string));
}

uint64_t serve_get_crc_table(void) {
  static uint64_t address;
  if (!address) address = copy_to_remote_heap(get_crc_table(), 256 * sizeof(z_crc_t));
  return address;
}
