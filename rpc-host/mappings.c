// mmap and the calls that change mappings. Device memory is committed to a page when it first becomes
// accessible.
#include "rpc-host/mappings.h"

#include "rpc-host/address_space.h"
#include "rpc-host/device_memory.h"
#include "rpc-host/errors.h"
#include "rpc-host/file_views.h"
#include "rpc-host/fork.h"
#include "rpc-host/remote.h"
#include "rpc-host/shared_files.h"
#include "rpc-host/signals.h"
#include "rpc-host/write_back.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static const char ALIASING_REASON[] =
    "a GPU cannot keep two addresses of the same writable page coherent, and the views cannot share an address";

static bool has_revoked_access;

bool has_protected_pages(void) { return has_revoked_access; }

static int fail_with_errno(int error) {
  errno = error;
  return -1;
}

static void end_operation(const bool *) {
  int error = errno;
  release_unused_files();
  if (has_mapped_shared_files()) fence_device();
  unlock_mappings();
  errno = error;
}

// Holds the mappings lock until the end of the scope. The fences at both ends make the caller's earlier
// stores visible to the copy agent, and the agent's stores to the caller.
#define BEGIN_OPERATION()                                                                                    \
  [[gnu::cleanup(end_operation)]] const bool is_locked = (lock_mappings(), true);                            \
  if (mapped_files) fence_device()

// Rounds `*size` up to whole pages. Returns false if `address` is not aligned, or the range is too large.
static bool align_range(uint64_t address, size_t *size) {
  if (address % PAGE_BYTES || *size > INT64_MAX - PAGE_BYTES || address > INT64_MAX) return false;
  *size = __builtin_align_up(*size, PAGE_BYTES);
  return true;
}

static bool is_mapped(uint64_t address, size_t size) {
  return has_only_kinds(address, address + size, REGION_ANONYMOUS, REGION_SHARED_FILE);
}

static bool is_unmapped(uint64_t address, size_t size) {
  return has_only_kinds(address, address + size, REGION_FREE, REGION_RESERVED);
}

static bool is_loaded(const struct region *region) { return region->state.loaded_end >= region->end; }

// Commits and initializes `region` if it is accessible and not yet loaded. Returns false if device memory is
// exhausted.
static bool load_region(struct region *region) {
  if (region->state.kind == REGION_SHARED_FILE)
    return synchronize_region(region, region->start, region->end, REFRESH);
  if (region->state.protection == PROT_NONE || is_loaded(region)) return true;
  uint64_t end = region->end;
  if (region->state.kind == REGION_PRIVATE_FILE) end = find_backed_end(region, region->start, end);
  if (!commit_range(region->start, end)) return false;
  if (region->state.kind == REGION_PRIVATE_FILE)
    write_remote_bytes(region->start, (const void *)(region->start + region->state.source_delta),
                       end - region->start);
  else
    run_memory_operation(MEMORY_ZERO, region->start, end - region->start, 0);
  region->state.loaded_end = region->end;
  return true;
}

static void unmap_range(uint64_t start, uint64_t end) {
  FOR_EACH_REGION (region, start, end) {
    if (region->state.kind == REGION_PRIVATE_FILE)
      munmap((void *)(region->start + region->state.source_delta), region->end - region->start);
    if (region->state.kind == REGION_SHARED_FILE)
      remove_view(region);
    else if (region->state.kind >= REGION_ANONYMOUS)
      set_region_state(region, (struct region_state){}, nullptr);
  }
  merge_free_regions(start, end);
}

// Returns `address`. If device memory is exhausted, unmaps the range and fails with ENOMEM.
static uint64_t load_new_range(uint64_t address, size_t size) {
  bool has_memory = true;
  FOR_EACH_REGION (region, address, address + size) has_memory = has_memory && load_region(region);
  if (has_memory) return address;
  unmap_range(address, address + size);
  return fail_with_errno(ENOMEM);
}

// `source` is the host's mapping of the file, or null.
static void add_private_region(uint64_t address, size_t size, struct region_state state, const void *source) {
  state.source_delta = (uint64_t)source - address;
  FOR_EACH_REGION (region, address, address + size) set_region_state(region, state, nullptr);
}

static bool has_several_views(uint64_t start, uint64_t end) {
  for (const struct region *region = find_region(start); region && region->start < end; region = region->next)
    if (region->state.view_count > 1) return true;
  return false;
}

// Checks that a fixed mapping can replace the range, and frees the snapshots that overlap it.
static int prepare_fixed_range(uint64_t address, size_t size, bool may_replace) {
  if (!is_in_address_space(address, size))
    return fail_unsupported_call(ENOMEM, "mmap",
                                 "on a GPU, MAP_FIXED needs an address that mmap has returned before");
  if (!has_only_kinds(address, address + size, REGION_FREE, REGION_RESERVED))
    for (struct mapped_file *file = mapped_files; file; file = file->next)
      for (struct region *region = file->regions; region; region = region->next_in_list)
        if (region->start + region->state.snapshot_delta < address + size &&
            region->end + region->state.snapshot_delta > address)
          free_snapshot(region);
  if (!may_replace && !is_unmapped(address, size)) return fail_with_errno(EEXIST);
  if (has_several_views(address, address + size))
    return fail_unsupported_call(
        ENOTSUP, "mmap", "on a GPU, views of the same page share an address, so one cannot be replaced");
  isolate_range(address, address + size);
  return 0;
}

// Chooses an address if `fixed_address` is zero. Takes ownership of view->source.
static uint64_t map_shared_view(const struct file_view *view, uint64_t fixed_address) {
  uint64_t address = fixed_address ? fixed_address : choose_view_address(view);
  if (!address || has_aliasing_conflict(view, address)) {
    munmap(view->source, view->size);
    return address ? fail_unsupported_call(ENOTSUP, "mmap", ALIASING_REASON) : fail_with_errno(ENOMEM);
  }
  start_write_back();
  if (fixed_address) unmap_range(address, address + view->size);
  add_view(view, address);
  return load_new_range(address, view->size);
}

// Maps the file on the host, which also checks the descriptor, the offset and the permissions.
static int open_view(struct file_view *view, const struct stat *status, bool is_shared) {
  view->device = status->st_dev;
  view->inode = status->st_ino;
  view->file_size = status->st_size;
  int error = errno;
  view->source = is_shared ? mmap(nullptr, view->size, PROT_READ | PROT_WRITE, MAP_SHARED, view->descriptor,
                                  (off_t)view->offset)
                           : MAP_FAILED;
  view->is_source_writable = view->source != MAP_FAILED;
  if (view->is_source_writable) return 0;
  if (is_shared && view->protection & PROT_WRITE) return -1;
  errno = error;
  view->source = mmap(nullptr, view->size, PROT_READ, MAP_SHARED, view->descriptor, (off_t)view->offset);
  return view->source == MAP_FAILED ? -1 : 0;
}

static bool is_zero_device(const struct stat *status) {
  return S_ISCHR(status->st_mode) && status->st_rdev == makedev(1, 5);
}

uint64_t serve_mmap(uint64_t address, size_t size, int protection, int flags, int descriptor, off_t offset);

// A child of fork has its own device memory, so it can share only a file.
static uint64_t map_memory_for_children(uint64_t address, size_t size, int protection, int flags) {
  int descriptor = memfd_create("omp-gpu-shared", MFD_CLOEXEC);
  if (descriptor < 0) return -1;
  address = ftruncate(descriptor, (off_t)size)
                ? (uint64_t)fail_with_errno(ENOMEM)
                : serve_mmap(address, size, protection, flags & ~MAP_ANONYMOUS, descriptor, 0);
  close(descriptor);
  return address;
}

uint64_t serve_mmap(uint64_t address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  bool is_fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE), is_shared = (flags & MAP_TYPE) != MAP_PRIVATE;
  if (!size || !(flags & MAP_TYPE) || offset % PAGE_BYTES || (is_fixed && address % PAGE_BYTES))
    return fail_with_errno(EINVAL);
  if (!align_range(0, &size) || !prepare_address_space()) return fail_with_errno(ENOMEM);
  if (protection & PROT_EXEC)
    return fail_unsupported_call(EPERM, "mmap", "a GPU cannot execute mapped memory");
  if (flags & MAP_32BIT)
    return fail_unsupported_call(ENOMEM, "mmap", "a GPU has no memory at 32-bit addresses");
  struct stat status;
  if (!(flags & MAP_ANONYMOUS) && fstat(descriptor, &status)) return -1;
  bool has_file = !(flags & MAP_ANONYMOUS) && !is_zero_device(&status);
  if (has_file && S_ISCHR(status.st_mode))
    return fail_unsupported_call(ENODEV, "mmap", "a GPU cannot map a character device");
  if (is_shared && !has_file && fork_hooks) return map_memory_for_children(address, size, protection, flags);

  BEGIN_OPERATION();
  struct mapped_file *file = has_file && !is_shared ? find_mapped_file(&status) : nullptr;
  if (file) synchronize_file(file, offset, offset + size, WRITE_BACK);
  if (is_fixed && prepare_fixed_range(address, size, flags & MAP_FIXED)) return -1;
  struct file_view view = {
      .size = size, .offset = offset, .protection = protection, .descriptor = descriptor};
  if (has_file && open_view(&view, &status, is_shared)) return -1;
  if (has_file && is_shared) return map_shared_view(&view, is_fixed ? address : 0);

  bool follows_hint =
      !(address % PAGE_BYTES) && has_only_kinds(address, address + size, REGION_FREE, REGION_FREE);
  if (is_fixed) unmap_range(address, address + size);
  if (!is_fixed && !follows_hint && !(address = find_free_range(size))) {
    if (has_file) munmap(view.source, size);
    return fail_with_errno(ENOMEM);
  }
  enum region_kind kind = has_file    ? REGION_PRIVATE_FILE
                          : is_shared ? REGION_SHARED_ANONYMOUS
                                      : REGION_ANONYMOUS;
  add_private_region(address, size, (struct region_state){kind, protection}, view.source);
  return load_new_range(address, size);
}

// A segment is mapped like a shared file, whose inode is `id` on a device that no file has.
uint64_t serve_shmat(int id, uint64_t address, size_t size, int flags) {
  if (flags & SHM_RND) address = __builtin_align_down(address, PAGE_BYTES);
  if (!align_range(address, &size) || (!address && flags & SHM_REMAP)) return fail_with_errno(EINVAL);
  if (flags & SHM_EXEC) return fail_unsupported_call(EACCES, "shmat", "a GPU cannot execute mapped memory");
  if (!prepare_address_space()) return fail_with_errno(ENOMEM);
  BEGIN_OPERATION();
  if (address && prepare_fixed_range(address, size, flags & SHM_REMAP)) return fail_with_errno(EINVAL);
  bool is_writable = !(flags & SHM_RDONLY);
  struct file_view view = {.inode = id,
                           .file_size = size,
                           .size = size,
                           .protection = is_writable ? PROT_READ | PROT_WRITE : PROT_READ,
                           .descriptor = -1,
                           .source = shmat(id, nullptr, flags & SHM_RDONLY),
                           .is_source_writable = is_writable};
  return view.source == MAP_FAILED ? (uint64_t)-1 : map_shared_view(&view, address);
}

int serve_munmap(uint64_t address, size_t size) {
  if (!size || !align_range(address, &size)) return fail_with_errno(EINVAL);
  BEGIN_OPERATION();
  if (is_in_address_space(address, size)) unmap_range(address, address + size);
  return 0;
}

static int protect_shared_region(struct region *region, int protection) {
  struct file_view view = describe_view(region, region->start, region->end - region->start);
  view.protection = protection;
  if (protection & PROT_WRITE && !region->state.is_source_writable) return fail_with_errno(EACCES);
  if (has_aliasing_conflict(&view, region->start))
    return fail_unsupported_call(ENOTSUP, "mprotect", ALIASING_REASON);
  if (!(protection & PROT_WRITE)) synchronize_region(region, region->start, region->end, WRITE_BACK);
  return 0;
}

// A GPU does not enforce page protection. Only a program with a SIGSEGV handler can depend on it, so the call
// fails only then.
static int revoke_access(void) {
  if (has_handler_for(SIGSEGV))
    return fail_unsupported_call(ENOTSUP, "mprotect",
                                 "a GPU cannot protect a page, and the program has a handler for SIGSEGV");
  has_revoked_access = true;
  return 0;
}

int serve_mprotect(uint64_t address, size_t size, int protection) {
  if (!align_range(address, &size) || protection & ~(PROT_READ | PROT_WRITE | PROT_EXEC))
    return fail_with_errno(EINVAL);
  if (protection & PROT_EXEC)
    return fail_unsupported_call(EACCES, "mprotect", "a GPU cannot execute mapped memory");
  if (!size) return 0;
  if (address < MIN_OBJECT_ADDRESS) return fail_with_errno(ENOMEM);
  if (!is_in_address_space(address, 0)) return protection & PROT_WRITE ? 0 : revoke_access();
  BEGIN_OPERATION();
  if (!is_mapped(address, size)) return fail_with_errno(ENOMEM);
  FOR_EACH_REGION (region, address, address + size) {
    struct region_state *state = &region->state;
    int previous = state->protection;
    if (previous & ~protection && !(protection & PROT_WRITE) && revoke_access()) return -1;
    if (state->kind == REGION_SHARED_FILE && protect_shared_region(region, protection)) return -1;
    // Other views share these addresses, so their permissions are retained.
    state->protection = state->view_count > 1 ? previous | protection : protection;
    if (load_region(region)) continue;
    state->protection = previous;
    return fail_with_errno(ENOMEM);
  }
  return 0;
}

int serve_msync(uint64_t address, size_t size, int flags) {
  if (!align_range(address, &size) || flags & ~(MS_ASYNC | MS_SYNC | MS_INVALIDATE) ||
      (flags & MS_ASYNC && flags & MS_SYNC))
    return fail_with_errno(EINVAL);
  if (!size || !is_in_address_space(address, 0)) return 0;
  BEGIN_OPERATION();
  uint64_t end = address + size;
  for (struct region *region = find_region(address); region && region->start < end; region = region->next) {
    if (region->state.kind != REGION_SHARED_FILE) continue;
    uint64_t start = MAX(address, region->start);
    if (!synchronize_region(region, start, end, WRITE_BACK | REFRESH)) return fail_with_errno(ENOMEM);
    if (flags & MS_SYNC &&
        msync((void *)(start + region->state.source_delta), MIN(end, region->end) - start, flags))
      return -1;
  }
  return is_mapped(address, size) ? 0 : fail_with_errno(ENOMEM);
}

static int discard_pages(struct region *region, bool removes_backing) {
  enum region_kind kind = region->state.kind;
  if (removes_backing && (kind == REGION_ANONYMOUS || kind == REGION_PRIVATE_FILE))
    return fail_with_errno(EINVAL);
  if (kind == REGION_SHARED_FILE && removes_backing) {
    synchronize_region(region, region->start, region->end, WRITE_BACK);
    if (madvise((void *)(region->start + region->state.source_delta), region->end - region->start,
                MADV_REMOVE))
      return -1;
  } else if (kind == REGION_SHARED_FILE || (kind == REGION_SHARED_ANONYMOUS && !removes_backing)) {
    return 0;
  } else {
    if (kind == REGION_PRIVATE_FILE) synchronize_all_files(WRITE_BACK);
    region->state.loaded_end = 0;
  }
  return load_region(region) ? 0 : fail_with_errno(ENOMEM);
}

// The device runtime handles addresses outside mmap's address space.
int serve_madvise(uint64_t address, size_t size, int advice) {
  // With a zero length, the kernel only validates `advice`.
  if (!align_range(address, &size) || madvise(nullptr, 0, advice)) return fail_with_errno(EINVAL);
  if (!size || !is_in_address_space(address, 0)) return 0;
  BEGIN_OPERATION();
  if (!is_mapped(address, size)) return fail_with_errno(ENOMEM);
  if (advice != MADV_DONTNEED && advice != MADV_DONTNEED_LOCKED && advice != MADV_REMOVE) return 0;
  FOR_EACH_REGION (region, address, address + size)
    if (discard_pages(region, advice == MADV_REMOVE)) return -1;
  return 0;
}

// Returns a new host mapping of `size` bytes of the file of `region`, starting at `address`, which may equal
// region->end.
static unsigned char *duplicate_source(const struct region *region, uint64_t address, size_t size) {
  size_t skipped_bytes = address == region->end ? PAGE_BYTES : 0;
  unsigned char *source = mremap((void *)(address - skipped_bytes + region->state.source_delta), 0,
                                 skipped_bytes + size, MREMAP_MAYMOVE);
  if (source == MAP_FAILED) return nullptr;
  if (skipped_bytes) munmap(source, skipped_bytes);
  return source + skipped_bytes;
}

// Maps `size` bytes at `address` that continue the mapping that ends at `end`. The range must be available,
// as can_extend checks.
static uint64_t extend_mapping(uint64_t end, size_t size, uint64_t address) {
  const struct region *last = find_region(end - 1);
  bool has_file = last->state.kind >= REGION_PRIVATE_FILE;
  unsigned char *source = has_file ? duplicate_source(last, end, size) : nullptr;
  if (has_file && !source) return -1;
  if (last->state.kind == REGION_SHARED_FILE) {
    struct file_view view = describe_view(last, end, size);
    view.source = source;
    add_view(&view, address);
  } else {
    add_private_region(address, size, (struct region_state){last->state.kind, last->state.protection},
                       source);
  }
  return load_new_range(address, size);
}

static bool can_extend(uint64_t end, size_t size) {
  const struct region *last = find_region(end - 1);
  if (last->state.kind != REGION_SHARED_FILE)
    return has_only_kinds(end, end + size, REGION_FREE, REGION_FREE);
  struct file_view view = describe_view(last, end, size);
  return can_place_view(&view, end) && !has_aliasing_conflict(&view, end);
}

static uint64_t move_shared_view(uint64_t address, size_t size, size_t new_size, uint64_t destination) {
  const struct region *first = find_region(address);
  struct file_view view = describe_view(first, address, new_size);
  if (size && has_several_views(address, address + size))
    return fail_unsupported_call(ENOTSUP, "mremap", ALIASING_REASON);
  if (!(view.source = duplicate_source(first, address, new_size))) return -1;
  if (size) unmap_range(address, address + size);
  release_unused_files();
  return map_shared_view(&view, destination);
}

// Moves the pages, their region state and the ownership of the file's host mapping to `destination`.
static uint64_t move_private_pages(uint64_t address, size_t size, size_t new_size, uint64_t destination) {
  if (destination) unmap_range(destination, destination + new_size);
  if (!destination && !(destination = find_free_range(new_size))) return fail_with_errno(ENOMEM);
  uint64_t delta = destination - address;
  FOR_EACH_REGION (region, address, address + size)
    if (is_loaded(region) && !commit_range(region->start + delta, region->end + delta))
      return fail_with_errno(ENOMEM);
  if (new_size > size && extend_mapping(address + size, new_size - size, destination + size) == (uint64_t)-1)
    return -1;
  FOR_EACH_REGION (region, address, address + size) {
    struct region_state state = region->state;
    state.loaded_end = is_loaded(region) ? region->end + delta : 0;
    add_private_region(region->start + delta, region->end - region->start, state,
                       (const void *)(region->start + state.source_delta));
    // Pages beyond the end of the file are not committed.
    uint64_t end =
        state.kind == REGION_PRIVATE_FILE ? find_backed_end(region, region->start, region->end) : region->end;
    if (state.loaded_end)
      run_memory_operation(MEMORY_COPY, region->start + delta, region->start, end - region->start);
    set_region_state(region, (struct region_state){}, nullptr);
  }
  merge_free_regions(address, address + size);
  return destination;
}

uint64_t serve_mremap(uint64_t address, size_t size, size_t new_size, int flags, uint64_t destination) {
  bool is_fixed = flags & MREMAP_FIXED, may_move = flags & MREMAP_MAYMOVE;
  if (flags & MREMAP_DONTUNMAP)
    return fail_unsupported_call(EINVAL, "mremap", "MREMAP_DONTUNMAP is not supported");
  if (!is_fixed) destination = 0;
  if (!new_size || !align_range(address, &size) || !align_range(destination, &new_size) ||
      flags & ~(MREMAP_FIXED | MREMAP_MAYMOVE) ||
      (is_fixed && (!may_move || (destination < address + size && address < destination + new_size))))
    return fail_with_errno(EINVAL);
  BEGIN_OPERATION();
  if (!is_mapped(address, MAX(MIN(size, new_size), PAGE_BYTES))) return fail_with_errno(EFAULT);
  enum region_kind kind = find_region(address)->state.kind;
  if (!has_only_kinds(address, address + MIN(size, new_size), kind, kind)) return fail_with_errno(EFAULT);
  if (!size && kind == REGION_SHARED_ANONYMOUS)
    return fail_unsupported_call(ENOTSUP, "mremap", ALIASING_REASON);
  if (!size && kind != REGION_SHARED_FILE) return fail_with_errno(EINVAL);
  if (is_fixed && prepare_fixed_range(destination, new_size, true)) return -1;
  if (new_size < size && is_in_address_space(address, size)) unmap_range(address + new_size, address + size);
  size = MIN(size, new_size);
  if (!is_fixed && new_size == size) return address;
  isolate_range(address, address + size);
  if (!is_fixed && size && can_extend(address + size, new_size - size))
    return extend_mapping(address + size, new_size - size, address + size) == (uint64_t)-1 ? (uint64_t)-1
                                                                                           : address;
  if (!may_move) return fail_with_errno(ENOMEM);
  return (kind == REGION_SHARED_FILE ? move_shared_view : move_private_pages)(address, size, new_size,
                                                                              destination);
}
