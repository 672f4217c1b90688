// The string functions that LLVM libc lacks or implements with byte-wise loops.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/libc/string_window.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

char *stpcpy(char *s1, const char *s2) {
  size_t length = strlen(s2);
  copy_memory(s1, s2, length + 1);
  return s1 + length;
}

char *strcpy(char *s1, const char *s2) { return stpcpy(s1, s2), s1; }
char *strcat(char *s1, const char *s2) { return stpcpy(s1 + strlen(s1), s2), s1; }

char *strncpy(char *s1, const char *s2, size_t n) {
  size_t length = strnlen(s2, n);
  copy_memory(s1, s2, length);
  fill_memory(s1 + length, 0, n - length);
  return s1;
}

[[gnu::noinline]] char *strchrnul(const char *s, int c) {
  uint64_t pattern = (unsigned char)c * 0x0101010101010101,
           valid_mask = (uint64_t)-1 << (uint64_t)s % sizeof(uint64_t) * 8;
#pragma nounroll
  for (const aliased_uint64_t *cursor = (const aliased_uint64_t *)__builtin_align_down(s, sizeof(uint64_t));;
       cursor++, valid_mask = -1) {
    uint64_t match_mask = (get_zero_byte_mask(*cursor) | get_zero_byte_mask(*cursor ^ pattern)) & valid_mask;
    if (match_mask) return (char *)cursor + __builtin_ctzl(match_mask) / 8;
  }
}

char *(strchr)(const char *s, int c) {
  char *match = strchrnul(s, c);
  return *match == (char)c ? match : nullptr;
}

char *(strrchr)(const char *s, int c) {
  const char *end = s + strlen(s);
  uint64_t pattern = (unsigned char)c * 0x0101010101010101,
           valid_mask = (uint64_t)-1 >> (56 - (uint64_t)end % sizeof(uint64_t) * 8);
#pragma nounroll
  for (const char *cursor = __builtin_align_down(end, sizeof(uint64_t)); cursor + sizeof(uint64_t) > s;
       cursor -= sizeof(uint64_t), valid_mask = -1) {
    uint64_t match_mask = get_zero_byte_mask(*(const aliased_uint64_t *)cursor ^ pattern) & valid_mask;
    if (!match_mask) continue;
    const char *match = cursor + 7 - __builtin_clzl(match_mask) / 8;
    return match < s ? nullptr : (char *)match;
  }
  return nullptr;
}

// Each iteration advances to the next 8-byte boundary of `s1` or `s2`, so no aligned word past the end of
// either string is read.
[[gnu::noinline]] int strncmp(const char *s1, const char *s2, size_t n) {
#pragma nounroll
  while (n) {
    unsigned s1_misalignment = (uint64_t)s1 % sizeof(uint64_t),
             s2_misalignment = (uint64_t)s2 % sizeof(uint64_t);
    uint64_t s1_bytes = *(const aliased_uint64_t *)(s1 - s1_misalignment) >> s1_misalignment * 8;
    uint64_t s2_bytes = *(const aliased_uint64_t *)(s2 - s2_misalignment) >> s2_misalignment * 8;
    size_t chunk_size = min_size(
        sizeof(uint64_t) - (s1_misalignment > s2_misalignment ? s1_misalignment : s2_misalignment), n);
    uint64_t stop_mask = ((s1_bytes ^ s2_bytes) | find_zero_bytes(s1_bytes)) << (64 - chunk_size * 8);
    if (stop_mask) {
      unsigned shift = (__builtin_ctzl(stop_mask) - (64 - chunk_size * 8)) & 56;
      return (unsigned char)(s1_bytes >> shift) - (unsigned char)(s2_bytes >> shift);
    }
    s1 += chunk_size, s2 += chunk_size, n -= chunk_size;
  }
  return 0;
}

int strcmp(const char *s1, const char *s2) { return strncmp(s1, s2, SIZE_MAX); }

static bool are_equal(const char *s1, const char *s2, size_t length, bool ignores_case) {
  return !(ignores_case ? strncasecmp(s1, s2, length) : memcmp(s1, s2, length));
}

// Rabin-Karp search: compares only where the rolling hash matches, which avoids quadratic time. If
// `haystack_size` is SIZE_MAX, `haystack` is null-terminated.
[[gnu::always_inline]] static char *find_substring(const char *haystack, size_t haystack_size,
                                                   const char *needle, size_t needle_length,
                                                   bool ignores_case) {
  enum { HASH_BASE = 1000003 };
  unsigned needle_hash = 0, window_hash = 0, base_power = 1;
  for (size_t window_end = 0;; window_end++) {
    if (window_end >= needle_length && window_hash == needle_hash &&
        are_equal(haystack + window_end - needle_length, needle, needle_length, ignores_case))
      return (char *)haystack + window_end - needle_length;
    if (window_end == haystack_size || (haystack_size == SIZE_MAX && !haystack[window_end])) return nullptr;
#define HASH_BYTE(character) (unsigned)(ignores_case ? tolower((unsigned char)(character)) : (character))
    window_hash = window_hash * HASH_BASE + HASH_BYTE(haystack[window_end]);
    if (window_end < needle_length)
      needle_hash = needle_hash * HASH_BASE + HASH_BYTE(needle[window_end]), base_power *= HASH_BASE;
    else
      window_hash -= base_power * HASH_BYTE(haystack[window_end - needle_length]);
  }
}

void *memmem(const void *haystack, size_t haystacklen, const void *needle, size_t needlelen) {
  return find_substring(haystack, haystacklen, needle, needlelen, false);
}
char *strcasestr(const char *haystack, const char *needle) {
  return find_substring(haystack, SIZE_MAX, needle, strlen(needle), true);
}

char *(strstr)(const char *haystack, const char *needle) {
  enum { MAX_NAIVE_NEEDLE_LENGTH = 64 };
  size_t needle_length = strlen(needle);
  if (needle_length > MAX_NAIVE_NEEDLE_LENGTH)
    return find_substring(haystack, SIZE_MAX, needle, needle_length, false);
  for (; needle_length && (haystack = strchr(haystack, *needle)) &&
         strncmp(haystack, needle, needle_length) != 0;
       haystack++)
    continue;
  return (char *)haystack;
}

int ffs(int i) { return __builtin_ffs(i); }
int ffsl(long i) { return __builtin_ffsl(i); }
int ffsll(long long i) { return __builtin_ffsll(i); }

void swab(const void *src, void *dest, ssize_t nbytes) {
  for (ssize_t i = 0; i + 1 < nbytes; i += 2) {
    char even_byte = ((const char *)src)[i];
    ((char *)dest)[i] = ((const char *)src)[i + 1];
    ((char *)dest)[i + 1] = even_byte;
  }
}
