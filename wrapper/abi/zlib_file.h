// What a gzFile points to on the device.
#pragma once

#include <zlib.h>

struct zlib_file {
  // The gzgetc macro reads this. It shows no buffered data, so the macro calls the function.
  struct gzFile_s exposed;
  gzFile host_file;
};
