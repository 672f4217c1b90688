// The string functions that search for a set of characters.
#include "wrapper/runtime/libc/string_window.h"

#include <string.h>

// LLVM libc's implementations, which build a bitmap of the set.
#pragma GCC visibility push(hidden)
size_t libc_strspn(const char *s, const char *accept);
size_t libc_strcspn(const char *s, const char *reject);
#pragma GCC visibility pop

// Returns the characters of `set`, one in each byte, or zero if it has none or more than 7. The loads fold if `set` is
// a constant.
[[gnu::always_inline]] static uint64_t pack_set(const char *set) {
  uint64_t members = 0;
#pragma unroll
  for (unsigned i = 0; i < sizeof members; i++) {
    if (!set[i]) return members;
    members |= (uint64_t)(unsigned char)set[i] << 8 * i;
  }
  return 0;
}

struct span {
  size_t length;
  char next_character;
};

[[gnu::always_inline]] static struct span measure_span(const char *s, uint64_t members, bool skips_members) {
#pragma nounroll
  for (const char *cursor = s;;) {
    struct string_window window = load_string_window(cursor);
    uint64_t stop_mask = skips_members ? 0 : get_zero_byte_mask(window.bytes), remaining = members;
#pragma nounroll
    do {
      stop_mask |= get_zero_byte_mask(window.bytes ^ (uint8_t)remaining * LOW_BYTE_BITS);
    } while (remaining >>= 8);
    unsigned count = find_first_byte(window, skips_members ? stop_mask ^ HIGH_BYTE_BITS : stop_mask);
    if (count < window.length) return (struct span){cursor + count - s, get_window_byte(window, count)};
    cursor += window.length;
  }
}

// These are leaf functions, so they save no registers.
[[gnu::noinline]] static size_t count_members(const char *s, uint64_t members) {
  return measure_span(s, members, true).length;
}
[[gnu::noinline]] static size_t count_nonmembers(const char *s, uint64_t members) {
  return measure_span(s, members, false).length;
}

size_t strspn(const char *s, const char *accept) {
  uint64_t members = pack_set(accept);
  return members ? count_members(s, members) : libc_strspn(s, accept);
}

size_t strcspn(const char *s, const char *reject) {
  uint64_t members = pack_set(reject);
  return members ? count_nonmembers(s, members) : libc_strcspn(s, reject);
}

char *(strpbrk)(const char *s, const char *accept) {
  s += strcspn(s, accept);
  return *s ? (char *)s : nullptr;
}

[[gnu::noinline]] static char *find_any_token(char *string, const char *delim, char **saveptr) {
  if (!string) return nullptr;
  char *token = string + strspn(string, delim), *end = token + strcspn(token, delim);
  *saveptr = end + (*end != 0);
  if (*end) *end = 0;
  return end == token ? nullptr : token;
}

// Most tokens have no leading delimiter, and then one search is enough.
char *strtok_r(char *str, const char *delim, char **saveptr) {
  char *token = str ? str : *saveptr;
  uint64_t members = pack_set(delim);
  struct span span = token && members ? measure_span(token, members, false) : (struct span){};
  if (__builtin_expect(!span.length, false)) return find_any_token(token, delim, saveptr);
  if (span.next_character) token[span.length++] = 0;
  *saveptr = token + span.length;
  return token;
}

char *strtok(char *str, const char *delim) {
  static char *position;
  return strtok_r(str, delim, &position);
}

char *strsep(char **stringp, const char *delim) {
  char *token = *stringp, *end = token ? (strpbrk)(token, delim) : nullptr;
  if (end) *end++ = 0;
  *stringp = end;
  return token;
}
