// The properties and operations of a device that libomptarget does not provide. Each kind of device defines
// one struct device, which device.c lists.
#pragma once

#include "wrapper/abi/image.h"

#include <stddef.h>

// Device memory is mapped in multiples of this many bytes.
enum { MAPPING_GRANULE = 2 << 20 };

struct device {
  // Constants of this kind of device.
  const char *architecture_prefix; // Of the architectures of its images. If null, they equal `architecture`.
  const char *visibility_variable; // The environment variable that restricts the visible devices, or null.
  const char *driver_file_prefix;  // Of the paths of the files that the driver keeps open, or null.
  unsigned warps_per_block;
  unsigned profiler_block_count; // The blocks of a profiled program that only publish its activity.
  bool is_gpu;
  bool shares_cores;      // It runs on the server's CPU.
  bool can_unload_images; // If false, every image that a warm worker has run stays mapped.

  // Properties of the selected device.
  char name[160], architecture[16];
  size_t memory_bytes;
  unsigned block_count; // The number of blocks that it runs concurrently.

  // Optional. Called before select_device by a process that runs up to `program_count` programs at once. Without it,
  // a context runs one at a time.
  void (*enable_concurrent_programs)(unsigned program_count);
  // Selects the device for the --device setting `choice` and sets its properties. Called before an image is
  // registered with libomptarget.
  void (*select_device)(struct device *device, int choice);
  // Optional. Whether code for `image_architecture`, which starts with `architecture_prefix`, runs on `device`.
  bool (*is_compatible)(const struct device *device, const char *image_architecture);
  // Optional. Fails unless the driver can load `image`.
  void (*check_image)(const struct image *image);
  void (*create_context)(void);
  // Prepares to run `image` on `block_count` blocks, and sets the target region's num_teams and thread_limit.
  void (*configure_launch)(const struct image *image, unsigned block_count, unsigned *team_count,
                           unsigned *thread_count);

  // Makes host memory accessible to the device, and returns its device address.
  uint64_t (*share_memory)(void *memory, size_t size);
  // Returns a multiple of MAPPING_GRANULE, or zero if no range of `size` addresses is available.
  uint64_t (*reserve_addresses)(size_t size);
  // The same at `address`. Returns false if that range is not available.
  bool (*reserve_addresses_at)(uint64_t address, size_t size);
  bool (*commit_memory)(uint64_t address, size_t size);
  // The first zeroes and unmaps committed memory. The second releases a reserved range.
  void (*decommit_memory)(uint64_t address, size_t size);
  void (*release_addresses)(uint64_t address, size_t size);

  // Called on the target region's thread, just before and just after libomptarget submits the kernel.
  void (*prepare_launch)(uint64_t launch_address);
  void (*complete_launch)(void);
  bool (*add_block)(void);
  // Called on the same thread after every target region has ended. Erases the contents of the program's globals.
  void (*unload_image)(void);
  void (*destroy_context)(void);
};

extern struct device cuda_device, host_device;

// Returns the kind of device that runs `image`. Fails if the --device setting `choice` excludes that kind.
struct device *get_image_device(const struct image *image, int choice);
// Returns the kind of device that a warm worker opens for `choice`.
struct device *get_worker_device(int choice);
// Whether `device`, which has been selected, can run `image`.
bool can_run_image(const struct device *device, const struct image *image);
