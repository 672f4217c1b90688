// glibc's additional names for a function.
#pragma once

// Returns the name under which the device library may define `name`, or null if `name` is not an alias. The caller
// frees the string.
char *get_primary_name(const char *name);
