#include "bench.h"

#include <ctype.h>

BENCHMARK(isalpha, 0, 128, isalpha((int)n))
BENCHMARK(isdigit, 0, 128, isdigit((int)n))
BENCHMARK(isspace, 0, 128, isspace((int)n))
BENCHMARK(toupper, 0, 128, toupper((int)n))
BENCHMARK(tolower, 0, 128, tolower((int)n))
