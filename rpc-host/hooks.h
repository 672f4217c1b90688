// The callbacks through which the server calls the launcher.
#pragma once

#include "wrapper/abi/phases.h"

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

struct exit_request {
  int status;
  bool flushes_streams; // False for _exit.
  bool leaves_region;   // False if other threads are still running.
};

// Each request returns zero on failure.
enum memory_request {
  MEMORY_GROW_HEAP, // Adds at least `size` bytes to the heap, and returns its new end.
  MEMORY_RESERVE, // Reserves `size` bytes of address space for mappings, and returns their start. Succeeds at most once.
  MEMORY_COMMIT, // Commits memory to the uncommitted pages of a reserved range.
};
enum : size_t { MAX_MAPPING_SPACE_BYTES = (size_t)1 << 42 };

struct server_hooks {
  // Optional. Sleeps until the ring's slot at `position` may be ready, or the device may have failed.
  void (*wait_for_slot)(uint64_t position);
  bool (*has_device_faulted)(void);
  // Reports the device's failure. Does not return.
  void (*report_device_fault)(void);
  void (*begin_phase)(enum phase phase);
  uint64_t (*manage_memory)(enum memory_request request, uint64_t address, size_t size);
  // Optional. Pins host memory for the rest of the run, and returns its device address.
  uint64_t (*pin_memory)(void *memory, size_t size);
  // Returns the device address of the channel. Set if pin_memory is.
  uint64_t (*get_channel_address)(void);
  // Moves `descriptor` above the range that the program uses, and returns the new descriptor.
  int (*make_descriptor_private)(int descriptor);
  // Starts a host thread that blocks all signals except faults.
  void (*start_thread)(void (*function)(void *), void *argument);
  // Called on any serving thread when the program has exited. Does not return.
  void (*handle_exit)(struct exit_request end);
  // Starts another thread block. Returns false if the device cannot.
  bool (*add_block)(void);
  // Terminates the program by `signal`. `cause` may be null. Does not return.
  void (*terminate_by_signal)(int signal, const char *cause);
  // Handles a fault signal on a thread that serves no calls. Does not return.
  void (*handle_crash)(int signal, const siginfo_t *info);
  // Optional. Called before each host call, with its opcode and the host's copies of its arguments.
  void (*check_call)(unsigned opcode, const uint64_t *arguments);
  // Optional. Called after each host call, with its trace line and with its time span respectively.
  void (*print_trace)(const char *line);
  void (*record_call)(const char *name, uint64_t start, uint64_t duration);
  // Look up a symbol in compiler-rt's profile runtime and in its UBSan runtime respectively.
  void *(*find_counter_symbol)(const char *name);
  void *(*find_ubsan_handler)(const char *name);
  // Prints a diagnostic of omp-gpu.
  void (*log_message)(const char *format, ...);
  // Reports a fatal error of omp-gpu. Does not return.
  void (*fail)(const char *format, ...);
};

// Set by initialize_server.
extern const struct server_hooks *hooks;
