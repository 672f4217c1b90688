#include "bench.h"

BENCHMARK(atoi, 0, 1000, atoi(digits))
BENCHMARK(strtol, -1e15, 1e15, strtol(digits, nullptr, 10))
BENCHMARK(strtod, 0, 1e6, strtod(decimal, nullptr))
BENCHMARK(strtof, 0, 1000, strtof(decimal, nullptr))
SEQUENTIAL(sscanf, 0, 1e6, sscanf(digits, "%ld", (long *)target))
