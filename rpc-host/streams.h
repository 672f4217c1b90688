// The table that maps the program's stream handles to the host's FILE objects.
#pragma once

#include <stdio.h>

void initialize_streams(void);
// Returns null for the handle zero.
FILE *get_stream_file(unsigned handle);
// Returns the handle for a stream whose functions call the program, or zero if `file` is null.
int add_cookie_stream(FILE *file);
