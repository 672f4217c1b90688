// The part of the timing report that lists what reverse offload ran on the host.
#pragma once

#include <jansson.h>

// Adds OFFLOAD_REPORT_KEY to `report`, if its "notes" list sites.
void add_offload_report(json_t *report);
// `sites` is the value of that key, or null.
void print_offload_report(int descriptor, const json_t *sites);
