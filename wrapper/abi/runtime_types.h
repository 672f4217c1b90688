// The types that runtime_functions.def names.
#pragma once

#include "wrapper/abi/float_operations.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef unsigned __int128 uint128_t;

struct jump_buffer;
struct league;
struct parallel_sort;
struct phase_site;
struct region;
struct scan_state;
