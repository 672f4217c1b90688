#include "wrapper/runtime/core/thread_context.h"
#include "wrapper/runtime/devices/state.h"

static struct thread_context main_thread_context;

struct thread_context *get_thread_context(void) {
  return device_get_thread()->context ? device_get_thread()->context : &main_thread_context;
}

void initialize_warp(void) { *get_warp() = (struct warp){.team_size = 1}; }
