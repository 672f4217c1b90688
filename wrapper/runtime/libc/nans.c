// The libm functions for NaN payloads and signaling NaNs.
#include <math.h>
#include <stdint.h>

enum : uint64_t { QUIET_BIT = (uint64_t)1 << 62, INTEGER_BIT = (uint64_t)1 << 63, MAX_EXPONENT = 0x7fff };

union x87_number {
  long double value;
  struct {
    uint64_t significand;
    uint16_t sign_and_exponent;
  };
};

long double getpayloadl(const long double *x) {
  return isnan(*x) ? (long double)((union x87_number){*x}.significand % QUIET_BIT) : -1;
}

static int create_nan(long double *result, long double payload, bool is_quiet) {
  bool is_valid = !signbit(payload) && isless(payload, QUIET_BIT) && (uint64_t)payload == payload &&
                  (is_quiet || payload);
  union x87_number nan = {.significand =
                              INTEGER_BIT | (is_quiet ? QUIET_BIT : 0) | (is_valid ? (uint64_t)payload : 0),
                          .sign_and_exponent = MAX_EXPONENT};
  *result = is_valid ? nan.value : 0;
  return !is_valid;
}

int setpayloadl(long double *res, long double pl) { return create_nan(res, pl, true); }
int setpayloadsigl(long double *res, long double pl) { return create_nan(res, pl, false); }

// <math.h>'s issignaling and iseqsig call these.
int __issignalingf(float x) { return __builtin_issignaling(x); }
int __issignaling(double x) { return __builtin_issignaling(x); }
int __issignalingl(long double x) {
  union x87_number number = {x};
  uint64_t exponent = number.sign_and_exponent & MAX_EXPONENT;
  // The x87 treats a number without its integer bit as a signaling NaN.
  if (exponent && !(number.significand & INTEGER_BIT)) return true;
  return exponent == MAX_EXPONENT && !(number.significand & QUIET_BIT) && number.significand % QUIET_BIT;
}

// The host reports an unordered pair.
int __iseqsig(double x, double y) { return isunordered(x, y) ? __iseqsigl(x, y) : x == y; }
int __iseqsigf(float x, float y) { return __iseqsig(x, y); }
