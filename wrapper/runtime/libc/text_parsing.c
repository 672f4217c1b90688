// Parsers of words, suboptions and dates.
#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

#include "wrapper/runtime/core/lazy_calls.h"

int wordexp(const char *words, wordexp_t *pwordexp, int flags) {
  if (flags & WRDE_REUSE) wordfree(pwordexp);
  return (int)HOST(wordexp, words, pwordexp, flags & ~WRDE_REUSE);
}

void wordfree(wordexp_t *pwordexp) {
  if (!pwordexp || !pwordexp->we_wordv) return;
  for (char **word = pwordexp->we_wordv + pwordexp->we_offs; *word; word++) free(*word);
  free(pwordexp->we_wordv);
  pwordexp->we_wordv = nullptr;
}

int getsubopt(char **optionp, char *const *keylistp, char **valuep) {
  char *option = *optionp, *end = strchrnul(option, ',');
  if (!*option) return -1;
  *optionp = *end ? end + 1 : end;
  *end = 0;
  size_t length = strcspn(option, "=");
  for (int index = 0; keylistp[index]; index++)
    if (!strncmp(option, keylistp[index], length) && !keylistp[index][length])
      return *valuep = option[length] ? option + length + 1 : nullptr, index;
  return *valuep = option, -1;
}

int getdate_err;

int getdate_r(const char *string, struct tm *result) {
  int error = (int)HOST(getdate_r, string, result);
  // Replaces the host's tm_zone.
  if (!error) mktime(result);
  return error;
}

struct tm *getdate(const char *string) {
  static struct tm result;
  int error = getdate_r(string, &result);
  return error ? getdate_err = error, nullptr : &result;
}

wchar_t *wcschrnul(const wchar_t *wcs, wchar_t wc) {
  return (wchar_t *)wcs + wcscspn(wcs, (wchar_t[]){wc, 0});
}
