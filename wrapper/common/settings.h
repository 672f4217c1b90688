// Run-time settings. Each is the environment variable OMP_GPU_NAME. omp-gpu-run passes its options to the
// executable as _OMP_GPU_NAME, which takes precedence, and which the launcher removes from the program's
// environment.
#pragma once

#include "wrapper/abi/phase_policy.h"
#include "wrapper/common/error.h"

#include <stdint.h>

#define SETTING_PREFIX "OMP_GPU_"
#define INTERNAL_SETTING_PREFIX "_OMP_GPU_"

// The stages of omp-gpu-run before the exec: lines of "NANOSECONDS STAGE", each with the monotonic time at
// which the stage ended. The first line has the command's start time.
#define BUILD_STAGES_VARIABLE INTERNAL_SETTING_PREFIX "BUILD_STAGES"

// Set when omp-gpu-run profiles the run. The timing report then includes samples.
#define SAMPLING_VARIABLE INTERNAL_SETTING_PREFIX "SAMPLING"
// Appended to the path of a native executable for --compare, to name the file with its metadata.
#define NATIVE_METADATA_SUFFIX ".notes"

// The file for a warm context's debug output. The default is the program's stderr.
#define DEBUG_LOG_VARIABLE INTERNAL_SETTING_PREFIX "DEBUG_LOG"

// For an ensemble: "DESCRIPTOR COUNT SIZE" of the file that lists the instances, and their output directory.
#define INSTANCES_VARIABLE INTERNAL_SETTING_PREFIX "INSTANCES"
#define INSTANCE_OUTPUT_VARIABLE INTERNAL_SETTING_PREFIX "INSTANCE_OUTPUT"
enum { MAX_INSTANCES = 4096 };

enum setting {
#define SETTING(name, ...) SETTING_##name,
#include "wrapper/common/settings.def"
  SETTING_COUNT
};

enum device_selection { DEVICE_HOST = -3, DEVICE_DEFAULT, DEVICE_ANY_GPU /* or a GPU's number */ };

// Null if the variable is unset or empty.
const char *get_string_setting(enum setting setting);

// An invalid value is a fatal error. An unset variable gives zero, or DEVICE_DEFAULT.
bool get_boolean_setting(enum setting setting);
double get_seconds_setting(enum setting setting);
uint64_t get_size_setting(enum setting setting);
int get_device_setting(void);
enum phase_policy get_phase_policy_setting(void);
unsigned get_count_setting(enum setting setting);

bool is_profile_requested(void);

// Parses a byte count with an optional K, M, G or T suffix. Without a suffix, the number is multiplied by
// `default_unit`. `name` identifies the value in an error message.
uint64_t parse_size(const char *value, const char *name, unsigned default_unit);
