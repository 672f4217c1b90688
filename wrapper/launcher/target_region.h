// Registers an image with libomptarget, enters its target region, and reports libomptarget's OMPT events.
// Each program needs a thread of its own, which start_thread has started, from load_image to unload_image. Calls of
// those two must not overlap.
#pragma once

#include "wrapper/abi/image.h"
#include "wrapper/launcher/device.h"

#include <pthread.h>

void open_device(struct device *device, int choice);
void load_image(const struct image *image);
// Makes this thread's target region run concurrently with those of the other threads at `barrier`, and end with the
// last of them. Null restores the default.
void join_batch(pthread_barrier_t *barrier);
// Returns when the region ends.
void enter_target_region(const struct image *image, unsigned block_count, uint64_t argument);
void unload_image(void);
