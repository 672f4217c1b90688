// libomptarget's host device, which runs the image as a shared object in this process.
#include "wrapper/abi/host_device.h"
#include "wrapper/abi/launch.h"
#include "wrapper/common/error.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/threads.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIN_JOB_BLOCKS = 3, MAX_JOB_BLOCKS = 8, MAX_BLOCKS = 4200 / HOST_BLOCK_WARPS };
static_assert(+MAX_BLOCKS <= +MAX_HOST_BLOCKS);

static struct {
  host_region_entry *entry;
  uint64_t launch, block_count, started_block_count;
  atomic_uint running_thread_count;
  struct dl_phdr_info object;
} program;

static void select_device(struct device *device, int) {
  if (!__builtin_cpu_supports("x86-64-v3")) fail("the host device needs a CPU with AVX2 and FMA");
  device->memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  cpu_set_t cores;
  int core_count = sched_getaffinity(0, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores);
  device->block_count = 1 + (core_count < MIN_JOB_BLOCKS   ? MIN_JOB_BLOCKS
                             : core_count < MAX_JOB_BLOCKS ? core_count
                                                           : MAX_JOB_BLOCKS);
}

static void configure_launch(const struct image *, unsigned block_count, unsigned *team_count,
                             unsigned *thread_count) {
  program.block_count = block_count;
  *team_count = *thread_count = 1;
}

static uint64_t share_memory(void *memory, size_t) { return (uint64_t)memory; }

static uint64_t reserve_addresses(size_t size) {
  char *memory = mmap(nullptr, size + MAPPING_GRANULE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;
  char *start = __builtin_align_up(memory, MAPPING_GRANULE);
  if (start > memory) munmap(memory, start - memory);
  munmap(start + size, memory + MAPPING_GRANULE - start);
  return (uint64_t)start;
}

// As on a GPU, a child of fork does not inherit the memory.
static bool reserve_addresses_at(uint64_t address, size_t size) {
  void *memory =
      mmap((void *)address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  return memory == (void *)address && !madvise(memory, size, MADV_DONTFORK);
}

static bool commit_memory(uint64_t address, size_t size) {
  return !mprotect((void *)address, size, PROT_READ | PROT_WRITE);
}
static void decommit_memory(uint64_t address, size_t size) { madvise((void *)address, size, MADV_DONTNEED); }
static void release_addresses(uint64_t address, size_t size) { munmap((void *)address, size); }

// libomptarget loads each image from a temporary file, which it never removes. The last such object is the
// current image.
static int find_image(struct dl_phdr_info *object, size_t, void *) {
  if (strstr(object->dlpi_name, "/tmpfile_")) program.object = *object;
  return false;
}

struct worker_warp {
  uint64_t block_index;
  void *workers;
  unsigned warp_index;
};

static void run_worker_warp(void *argument) {
  struct worker_warp warp = *(struct worker_warp *)argument;
  free(argument);
  set_program_thread(true);
  program.entry(warp.block_index, program.launch, warp.workers, warp.warp_index);
  program.running_thread_count--;
}

static void run_block(void *block_index) {
  set_program_thread(true);
  void *workers = program.entry((uint64_t)block_index, program.launch, nullptr, 0);
  for (unsigned warp_index = 0; workers && warp_index < HOST_BLOCK_WARPS; warp_index++) {
    struct worker_warp *warp = allocate_zeroed(sizeof *warp);
    *warp = (struct worker_warp){(uint64_t)block_index, workers, warp_index};
    program.running_thread_count++;
    start_thread(run_worker_warp, warp);
  }
  program.running_thread_count--;
}

static bool add_block(void) {
  if (program.started_block_count == MAX_BLOCKS) return false;
  program.running_thread_count++;
  start_thread(run_block, (void *)program.started_block_count++);
  return true;
}

// libomptarget calls the entry point only for block 0, so this starts the CPU threads of the other blocks.
static void prepare_launch(uint64_t launch) {
  dl_iterate_phdr(find_image, nullptr);
  if (!program.object.dlpi_name) fail("libomptarget did not load the program");
  *(void **)&program.entry = dlsym(dlopen(program.object.dlpi_name, RTLD_LAZY | RTLD_NOLOAD), REGION_ENTRY);
  unlink(program.object.dlpi_name);

  program.launch = launch;
  for (program.started_block_count = 1; program.started_block_count < program.block_count;) add_block();
  set_program_thread(true);
  send_notification(&(struct notification){NOTIFY_LAUNCHED});
}

// libomptarget fails if an image is unloaded, so its variables, which LLD puts in the last segment, are
// zeroed instead.
static void clear_image_globals(void) {
  while (program.running_thread_count) sched_yield();
  const Elf64_Phdr *last_segment = program.object.dlpi_phdr + program.object.dlpi_phnum - 1;
  while (last_segment->p_type != PT_LOAD) last_segment--;
  explicit_bzero((void *)(program.object.dlpi_addr + last_segment->p_vaddr), last_segment->p_memsz);
}

static void complete_launch(void) { set_program_thread(false); }
static void do_nothing(void) {}

struct device host_device = {
    .name = "the host device",
    .architecture = HOST_ARCHITECTURE,
    // An instance of an ensemble may spin, so it cannot share its CPU thread with another.
    .warps_per_block = 1,
    .shares_cores = true,
    .select_device = select_device,
    .create_context = do_nothing,
    .configure_launch = configure_launch,
    .share_memory = share_memory,
    .decommit_memory = decommit_memory,
    .release_addresses = release_addresses,
    .unload_image = clear_image_globals,
    .reserve_addresses = reserve_addresses,
    .reserve_addresses_at = reserve_addresses_at,
    .commit_memory = commit_memory,
    .prepare_launch = prepare_launch,
    .complete_launch = complete_launch,
    .add_block = add_block,
    .destroy_context = do_nothing,
};
