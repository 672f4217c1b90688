// Anonymous files from memfd_create, for memory that is shared between processes.
#pragma once

#include <stdio.h>

int create_memory_file(const char *name, size_t size);
// Maps the file for reading and writing, with MAP_SHARED.
void *map_memory_file(int descriptor, size_t size);
// Writes the whole file to `stream`, and flushes that.
void print_memory_file(int descriptor, FILE *stream);
