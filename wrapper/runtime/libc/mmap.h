// What fork needs of mmap.c.
#pragma once

#pragma GCC visibility push(hidden)

// Null until the program has a shared mapping. Starts the copy agent of the context, unless it is running.
extern void (*start_copy_agent)(void);

#pragma GCC visibility pop
