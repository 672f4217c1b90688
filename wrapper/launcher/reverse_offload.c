#include "wrapper/launcher/reverse_offload.h"

#include "rpc-host/device_memory.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/session.h"
#include "wrapper/abi/host_code.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/libraries.h"
#include "wrapper/launcher/memory_map.h"
#include "wrapper/launcher/phase_mailbox.h"
#include "wrapper/launcher/termination.h"
#include "wrapper/launcher/threads.h"

#include <assert.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct function_pair {
  uint64_t device_address;
  void *host_address;
};

static struct {
  const struct device *device;
  const struct run *run;
  const struct arena *arena;
  struct channel *channel;
  size_t max_cache_bytes;
  const struct host_code *code;
  phase_dispatcher *dispatch_phase;
  struct function_pair *functions; // Sorted. Null until the first phase.
  size_t function_count;
  atomic_bool has_detached_block;
} offload;

// Guards the statistics against the thread that writes the timing report.
static pthread_mutex_t statistics_lock = PTHREAD_MUTEX_INITIALIZER;
static struct site_statistics *site_statistics;

// The phase in progress. Times are in nanoseconds.
static struct {
  struct site_statistics *site; // Null between phases.
  uint64_t start_time;
  struct cache_statistics start_statistics;
  uint64_t iteration_count, last_poll_time;
  uint32_t poll_interval;
} phase;

void configure_reverse_offload(struct run *run) {
  run->launch.phase_policy = get_phase_policy_setting();
  offload.max_cache_bytes = get_size_setting(SETTING_HOST_CACHE);
  if (!offload.max_cache_bytes)
    offload.max_cache_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4;
  if (run->launch.phase_policy > POLICY_NEVER && !run->image->sizes[IMAGE_HOST_CODE])
    fail("--reverse-offload needs a program that is linked with -fomp-gpu-reverse-offload");
}

void record_detached_block(void) { offload.has_detached_block = true; }

static int compare_functions(const void *first, const void *second) {
  const struct function_pair *a = first, *b = second;
  return (a->device_address > b->device_address) - (a->device_address < b->device_address);
}

void *omp_gpu_host_find_function(uint64_t address) {
  const struct function_pair *pair = bsearch(&(struct function_pair){address}, offload.functions,
                                             offload.function_count, sizeof *pair, compare_functions);
  if (!pair) send_device_fault(SIGSEGV, "call to an invalid address", true);
  if (!pair->host_address)
    fail(
        "reverse offload: a phase called a function that runs only on the device; use --reverse-offload=never");
  return pair->host_address;
}

static void bind_symbols(const struct phase_request *request) {
  const struct host_code *code = offload.code;
  size_t table_bytes = code->symbol_count * sizeof *code->device_addresses;
  struct address_range *variables = allocate_zeroed(code->symbol_count * sizeof *variables);
  variables[0] = (struct address_range){request->symbol_table, request->symbol_table + table_bytes};
  set_memory_map(offload.arena, variables, 1);
  read_cached_memory(code->device_addresses, request->symbol_table, table_bytes);
  flush_host_cache();

  code->device_addresses[THREAD_STATE_SYMBOL] = request->thread_address;
  code->device_addresses[BLOCK_STATE_SYMBOL] = request->block_address;
  offload.functions = allocate_zeroed(code->symbol_count * sizeof *offload.functions);
  size_t variable_count = 0;
  for (size_t i = 0; i < code->symbol_count; i++) {
    struct shared_symbol symbol = code->symbols[i];
    uint64_t address = code->device_addresses[i];
    if (i < STATE_SYMBOL_COUNT)
      add_uncached_range(address, symbol.host_address, symbol.size);
    else if (symbol.size)
      variables[variable_count++] = (struct address_range){address, address + symbol.size};
    else
      offload.functions[offload.function_count++] = (struct function_pair){address, symbol.host_address};
  }
  set_memory_map(offload.arena, variables, variable_count);
  qsort(offload.functions, offload.function_count, sizeof *offload.functions, compare_functions);
  add_uncached_range((uint64_t)offload.run->launch.channel, offload.channel, sizeof *offload.channel);
}

// Returns the share of the phase in progress, so far.
static struct site_statistics measure_phase(void) {
  struct cache_statistics start = phase.start_statistics, now = cache_statistics;
  struct cache_statistics difference = {
      now.bytes_to_host - start.bytes_to_host, now.bytes_to_device - start.bytes_to_device,
      now.transfer_time - start.transfer_time, now.setup_time - start.setup_time};
  return (struct site_statistics){
      1, get_monotonic_time() - phase.start_time - difference.transfer_time - difference.setup_time,
      difference};
}

static void add_statistics(struct site_statistics *total, struct site_statistics addend) {
  total->phase_count += addend.phase_count;
  total->compute_time += addend.compute_time;
  total->cache.bytes_to_host += addend.cache.bytes_to_host;
  total->cache.bytes_to_device += addend.cache.bytes_to_device;
  total->cache.transfer_time += addend.cache.transfer_time;
  total->cache.setup_time += addend.cache.setup_time;
}

struct site_statistics get_site_statistics(size_t site_index) {
  pthread_mutex_lock(&statistics_lock);
  struct site_statistics total = site_statistics ? site_statistics[site_index] : (struct site_statistics){};
  if (site_statistics && phase.site == &site_statistics[site_index]) add_statistics(&total, measure_phase());
  pthread_mutex_unlock(&statistics_lock);
  return total;
}

uint32_t omp_gpu_host_poll_loop(void) {
  enum { POLL_PERIOD_NANOSECONDS = 20000, MAX_POLL_INTERVAL = 1 << 16 };
  const struct phase_request *request = &phase_mailbox->request;
  uint64_t now = get_monotonic_time();
  uint64_t duration =
      now - phase.start_time - (cache_statistics.setup_time - phase.start_statistics.setup_time);
  enum phase_policy policy = offload.run->launch.phase_policy;
  // With POLICY_ALTERNATE, the phases of a site get longer, which bounds their number.
  if (policy == POLICY_ALTERNATE
          ? phase.iteration_count > phase.site->phase_count * phase.site->phase_count
          : policy == POLICY_AUTO &&
                (double)duration > (double)request->time_limit +
                                       (double)phase.iteration_count * request->iteration_time_limit)
    return 0;
  bool is_frequent = policy == POLICY_ALTERNATE || now - phase.last_poll_time < POLL_PERIOD_NANOSECONDS;
  phase.poll_interval =
      is_frequent ? MIN(2 * phase.poll_interval, MAX_POLL_INTERVAL) : (phase.poll_interval + 1) / 2;
  phase.last_poll_time = now;
  phase.iteration_count += phase.poll_interval;
  return phase.poll_interval;
}

// This lags behind the device's clock by the latency of the request, so time does not run backward on either side.
uint64_t omp_gpu_host_get_device_clock(void) {
  return phase_mailbox->request.device_clock + (get_monotonic_time() - phase.start_time);
}

void omp_gpu_host_pause_thread(unsigned nanoseconds) {
  enum { MIN_SLEEP_NANOSECONDS = 20000, SPINS_BETWEEN_YIELDS = 1024 };
  static unsigned spin_count;
  if (nanoseconds >= MIN_SLEEP_NANOSECONDS)
    usleep(nanoseconds / 1000);
  else if (++spin_count % (offload.device->shares_cores ? SPINS_BETWEEN_YIELDS / 64 : SPINS_BETWEEN_YIELDS))
    __builtin_ia32_pause();
  else
    yield_to_device();
}

static unsigned get_state_offset(size_t symbol_index) {
  return symbol_index == BLOCK_STATE_SYMBOL ? BLOCK_STATE_OFFSET : 0;
}

// The device changes its own state while it waits, so it gets only the bytes that the phase has changed.
static void list_state_changes(const unsigned char *old_state, struct phase_result *result) {
  result->change_count = 0;
  for (size_t i = 0; i < STATE_SYMBOL_COUNT; i++) {
    const unsigned char *bytes = offload.code->symbols[i].host_address;
    for (unsigned offset = 0; offset < offload.code->symbols[i].size; offset++)
      if (bytes[offset] != old_state[get_state_offset(i) + offset])
        result->changes[result->change_count++] =
            (struct state_change){get_state_offset(i) + offset, bytes[offset]};
  }
}

static void run_phase(const struct phase_request *request, struct phase_result *result) {
  if (request->site_index >= offload.code->site_count)
    send_device_fault(SIGSEGV, "the program overwrote the state of reverse offload", true);
  pthread_mutex_lock(&statistics_lock);
  phase = (typeof(phase)){&site_statistics[request->site_index], get_monotonic_time(), cache_statistics,
                          .iteration_count = 1, .poll_interval = 1};
  pthread_mutex_unlock(&statistics_lock);
  phase.last_poll_time = phase.start_time;
  if (!offload.functions) bind_symbols(request);
  if (offload.has_detached_block) disable_exclusive_blocks();
  const unsigned char *state = (const unsigned char *)request->state;
  for (size_t i = 0; i < STATE_SYMBOL_COUNT; i++)
    memcpy(offload.code->symbols[i].host_address, state + get_state_offset(i), offload.code->symbols[i].size);

  uint32_t remaining_count = offload.dispatch_phase(request->site_index);

  flush_host_cache();
  list_state_changes(state, result);
  struct site_statistics statistics = measure_phase();
  result->iteration_count = phase.iteration_count - remaining_count;
  result->compute_time = statistics.compute_time;
  result->setup_time = statistics.cache.setup_time;
  pthread_mutex_lock(&statistics_lock);
  add_statistics(phase.site, statistics);
  phase.site = nullptr;
  pthread_mutex_unlock(&statistics_lock);
}

static void serve_phases(void *) {
  // The thread that created this one may be in the program's rounding mode.
  fesetenv(FE_DFL_ENV);
  initialize_host_cache(offload.device, offload.max_cache_bytes);
  set_program_thread(true);
  for (;;) {
    wait_for_phase_request();
    // The copy agent, which serves shared file mappings, accesses device memory without regard to the cache.
    if ((phase_mailbox->result.is_rejected = has_copy_agent()))
      phase_mailbox->result.change_count = 0;
    else
      run_phase(&phase_mailbox->request, &phase_mailbox->result);
    complete_phase_request();
  }
}

void start_reverse_offload(const struct device *device, struct run *run, const struct arena *arena,
                           struct channel *host_channel) {
  if (run->launch.phase_policy == POLICY_NEVER) return;
  if (!__builtin_cpu_supports("x86-64-v3"))
    fail("reverse offload needs a CPU with AVX2 and FMA; --reverse-offload=never disables it");
  offload.device = device;
  offload.run = run;
  offload.arena = arena;
  offload.channel = host_channel;
  void *library = load_library_from_memory("the host code", get_image_part(run->image, IMAGE_HOST_CODE),
                                           run->image->sizes[IMAGE_HOST_CODE]);
  offload.code = dlsym(library, HOST_CODE_SYMBOL);
  *(void **)&offload.dispatch_phase = dlsym(library, PHASE_DISPATCHER_SYMBOL);
  assert(offload.code && offload.dispatch_phase);
  pthread_mutex_lock(&statistics_lock);
  site_statistics = allocate_zeroed((offload.code->site_count + 1) * sizeof *site_statistics);
  pthread_mutex_unlock(&statistics_lock);
  run->launch.phase_mailbox = (struct phase_mailbox *)create_phase_mailbox(device);
  start_thread_with_stack(serve_phases, nullptr, run->limits.stack_bytes * get_stack_factor(run->image));
}
