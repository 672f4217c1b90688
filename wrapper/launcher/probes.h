// The timing probes. The run is divided into consecutive phases, which add up to its wall time. The time during which
// the device waits for host calls is subtracted from each phase and listed separately.
#pragma once

#include "rpc-host/hooks.h"
#include "wrapper/abi/channel.h"
#include "wrapper/abi/image.h"
#include "wrapper/abi/timing_report.h"

// Enables the probes if --time or --time-json is set.
void start_probes(const struct image *image, char **argv);
void disable_probes(void);
bool are_probes_enabled(void);

// For a profile: samples the program's activity and records each host call, from its start to its exit.
void start_profiling(struct server_hooks *hooks, const struct channel *channel);
void finish_profiling(void);

// Ends the current phase at `time` and begins `phase`, unless that is the current phase.
void begin_phase(enum run_phase phase, uint64_t time);
void record_offload_event(enum offload_event event, uint64_t start, uint64_t end);
// These add `key` to the report.
void set_report_integer(const char *key, long value);
void set_report_string(const char *key, const char *value);

// False if the report goes to a pipe or a terminal, where a second report would follow the first.
bool can_replace_report(void);
// `termination` is one of the TERMINATION_ values of timing_report.h. `cause` may be null.
void write_timing_report(const char *termination, int status, const char *cause);
