// Reverse offload: the interface between the launcher and the host code, a shared object with an x86-64 version of
// each phase. The host code computes with device addresses, and translates an address at each access.
#pragma once

#include "wrapper/abi/cache_blocks.h"

#include <stddef.h>
#include <stdint.h>

// The metadata table with a row for each phase: its kind, source function, file and line.
#define PHASE_METADATA "offload sites"

// A variable or a function that has an address on the device.
struct shared_symbol {
  // The host's version of a function, or its copy of the main thread's state. Otherwise null.
  void *host_address;
  uint64_t size; // Zero for a function.
};

// The first two shared symbols.
enum { THREAD_STATE_SYMBOL, BLOCK_STATE_SYMBOL, STATE_SYMBOL_COUNT };

// The host code exports this under the name HOST_CODE_SYMBOL.
#define HOST_CODE_SYMBOL "omp_gpu_host_code"
struct host_code {
  uint64_t site_count;
  const struct shared_symbol *symbols;
  uint64_t *device_addresses; // The launcher sets an element for each of `symbols`.
  uint64_t symbol_count;
};

// It also exports a function of this type. For a loop, the result is the number of iterations that remained until the
// next poll.
#define PHASE_DISPATCHER_SYMBOL "omp_gpu_run_phase"
typedef uint32_t phase_dispatcher(uint32_t site_index);

// The launcher exports the remaining symbols. They are weak, because the host code may have no other undefined
// reference.
#define LAUNCHER_SYMBOL(name) "omp_gpu_host_" #name

// For loads and for stores, indexed by `address >> CACHE_BLOCK_SHIFT`. An element is zero if the access must call
// omp_gpu_host_translate_address. Otherwise the host's address is `address + element - TRANSLATION_BIAS`.
enum : uint64_t { TRANSLATION_BIAS = 1, TRANSLATION_TABLE_LENGTH = (uint64_t)1 << (47 - CACHE_BLOCK_SHIFT) };
[[gnu::weak]] extern uint64_t *omp_gpu_host_load_table, *omp_gpu_host_store_table;

// The blocks that contain these addresses are not evicted, because a loop keeps their translations in registers.
enum { MAX_LOCKED_BLOCKS = 6 };
[[gnu::weak]] extern uint64_t omp_gpu_host_locked_addresses[MAX_LOCKED_BLOCKS];

// Returns the host's address for one access. omp_gpu_host_commit_store must follow a store that may cross the end of
// a cache block.
[[gnu::weak]] void *omp_gpu_host_translate_address(uint64_t address, size_t size, bool is_store);
[[gnu::weak]] void omp_gpu_host_commit_store(void);
// Returns the host's version of the device's function at `address`.
[[gnu::weak]] void *omp_gpu_host_find_function(uint64_t address);
// Returns the number of iterations until the next call, or zero if the loop must continue on the device.
[[gnu::weak]] uint32_t omp_gpu_host_poll_loop(void);
[[gnu::weak]] uint64_t omp_gpu_host_get_device_clock(void);
// Lets other threads run, for at least about `nanoseconds`.
[[gnu::weak]] void omp_gpu_host_pause_thread(unsigned nanoseconds);
