// The options of ld, as -Wl, and -Xlinker pass them.
#pragma once

#include <stddef.h>

enum linker_action {
  LINKER_NO_EFFECT,
  LINKER_NO_REPORT,    // Accepted with a warning that the report is not written.
  LINKER_UNSUPPORTED,  // `argument` is the reason.
  LINKER_LIBRARY_ONLY, // Ignored for a library, and rejected for an executable.
  LINKER_RESOLVE,      // For LLD, when it resolves the symbols of objects and archives.
  LINKER_EXPORT,       // For LLD, when it writes the dynamic symbol table.
  LINKER_RUN_PATH,
  LINKER_LINK_PATH,
  LINKER_WRAP,
  LINKER_DEFINE,
  LINKER_REQUIRE,
  LINKER_INIT,
  LINKER_FINI,
  LINKER_DEPENDENCY_FILE,
  LINKER_PRINT_VERSION,
  LINKER_ONLY_VERSION,
  // These set one bit of the link's state, or clear it if `is_negated`.
  LINKER_STATIC,
  LINKER_AS_NEEDED,
  LINKER_WHOLE_ARCHIVE,
  LINKER_NO_UNDEFINED,
  LINKER_ALLOW_LIBRARY_UNDEFINED,
  LINKER_EXPORT_ALL,
  LINKER_PUSH_STATE,
  LINKER_POP_STATE,
  // These mean the same as a compiler flag.
  LINKER_LIBRARY,
  LINKER_DIRECTORY,
  LINKER_OUTPUT,
  LINKER_SHARED,
  LINKER_RELOCATABLE,
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are in the order of the table's columns.
struct linker_option {
  // Separated by spaces, without dashes. "NAME=" takes a value, "NAME=VALUE" only that one, and "NAME=PREFIX*"
  // any that starts with PREFIX. "NAME?" may have a value after "=".
  const char *names;
  enum linker_action action;
  const char *argument; // LLD's spelling, to which the value is appended, or the reason for a rejection.
  bool is_negated;
};

// Looks up `argument`, whose value may be `next_argument` (null at the end of the command line). Sets
// `*value`, to "" if the option has none or the table fixes it, and `*uses_next_argument`. Fails if the
// option is unknown or unsupported.
const struct linker_option *find_linker_option(const char *argument, const char *next_argument,
                                               const char **value, bool *uses_next_argument);
