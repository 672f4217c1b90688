// Conversion between multibyte and wide strings. ASCII is the same in every locale, so the device converts
// it. The host converts all other characters.
#include "wrapper/runtime/core/lazy_calls.h"
#include "wrapper/runtime/core/utilities.h"

#include <stdlib.h>
#include <string.h>

static const size_t INVALID = -1, INCOMPLETE = -2;

int mbsinit(const mbstate_t *ps) { return !ps || !ps->__count; }

// The host copies the full size that it is passed, but `n` may exceed the caller's buffer or be SIZE_MAX.
static size_t limit_input_size(const char *s, size_t n) {
  return s ? min_size(n, strnlen(s, min_size(n, MB_LEN_MAX)) + 1) : 0;
}

size_t mbrtoc8(char8_t *pc8, const char *s, size_t n, mbstate_t *ps) {
  return HOST(mbrtoc8, pc8, s, limit_input_size(s, n), ps);
}

size_t mbrtoc16(char16_t *pc16, const char *s, size_t n, mbstate_t *ps) {
  return HOST(mbrtoc16, pc16, s, limit_input_size(s, n), ps);
}

size_t mbrtoc32(char32_t *pc32, const char *s, size_t n, mbstate_t *ps) {
  return HOST(mbrtoc32, pc32, s, limit_input_size(s, n), ps);
}

size_t mbrtowc(wchar_t *pwc, const char *s, size_t n, mbstate_t *ps) {
  static mbstate_t internal_state;
  if (!ps) ps = &internal_state;
  if (!s) return HOST(mbrtowc, 0, 0, 0, ps);
  if (!n || *s < 0 || !mbsinit(ps)) return HOST(mbrtowc, pwc, s, limit_input_size(s, n), ps);
  if (pwc) *pwc = (unsigned char)*s;
  return *s != 0;
}

size_t wcrtomb(char *s, wchar_t wc, mbstate_t *ps) {
  if (!s || (unsigned)wc >= 128 || !mbsinit(ps)) return HOST(wcrtomb, s, wc, ps);
  *s = (char)wc;
  return 1;
}

size_t mbrlen(const char *s, size_t n, mbstate_t *ps) {
  static mbstate_t internal_state;
  return mbrtowc(nullptr, s, n, ps ? ps : &internal_state);
}

int mbtowc(wchar_t *pwc, const char *s, size_t n) {
  size_t length = s ? mbrtowc(pwc, s, n, &(mbstate_t){}) : 0;
  return length >= INCOMPLETE ? -1 : (int)length;
}

int mblen(const char *s, size_t n) { return mbtowc(nullptr, s, n); }
int wctomb(char *s, wchar_t wc) { return s ? (int)wcrtomb(s, wc, &(mbstate_t){}) : 0; }

size_t mbsnrtowcs(wchar_t *dst, const char **src, size_t nmc, size_t len, mbstate_t *ps) {
  mbstate_t local_state = ps ? *ps : (mbstate_t){};
  if (!dst || !ps) ps = &local_state;
  const char *cursor = *src;
  size_t count = 0;
  for (; nmc && (!dst || count < len); count++) {
    size_t character_size = mbrtowc(dst ? dst + count : nullptr, cursor, nmc, ps);
    if (character_size == INVALID) count = INVALID;
    if (character_size == INCOMPLETE) cursor += nmc;
    if (!character_size) cursor = nullptr;
    if (!character_size || character_size >= INCOMPLETE) break;
    cursor += character_size;
    nmc -= character_size;
  }
  if (dst) *src = cursor;
  return count;
}

size_t wcsnrtombs(char *dst, const wchar_t **src, size_t nwc, size_t len, mbstate_t *ps) {
  const wchar_t *cursor = *src;
  size_t size = 0;
  for (; nwc; nwc--, cursor++) {
    char encoded[MB_LEN_MAX];
    size_t character_size = wcrtomb(encoded, *cursor, ps);
    if (character_size == INVALID) size = INVALID;
    if (character_size == INVALID || (dst && character_size > len - size)) break;
    if (dst) memcpy(dst + size, encoded, character_size);
    size += character_size - !*cursor;
    if (!*cursor) {
      cursor = nullptr;
      break;
    }
  }
  if (dst) *src = cursor;
  return size;
}

size_t mbsrtowcs(wchar_t *dst, const char **src, size_t len, mbstate_t *ps) {
  return mbsnrtowcs(dst, src, SIZE_MAX, len, ps);
}

size_t wcsrtombs(char *dst, const wchar_t **src, size_t len, mbstate_t *ps) {
  return wcsnrtombs(dst, src, SIZE_MAX, len, ps);
}

size_t mbstowcs(wchar_t *pwcs, const char *s, size_t n) { return mbsrtowcs(pwcs, &s, n, nullptr); }
size_t wcstombs(char *s, const wchar_t *pwcs, size_t n) { return wcsrtombs(s, &pwcs, n, nullptr); }
