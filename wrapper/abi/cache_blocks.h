// Reverse offload: the unit in which the host caches device memory.
#pragma once

enum { CACHE_BLOCK_SHIFT = 16, CACHE_BLOCK_BYTES = 1 << CACHE_BLOCK_SHIFT };
