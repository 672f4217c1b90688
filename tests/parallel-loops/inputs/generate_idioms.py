"""Prints a C program with loop idioms, and with similar loops whose order is observable.

Usage: generate_idioms.py SEED. The seed selects constants, types, trip counts and array overlaps.
"""

import random
import sys

PRELUDE = r"""
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 80000 };
static long *integers;
static double *reals;

static inline double advance_real(double *x, double a) {
  double a1 = (int)(0x1p-23 * a), a2 = a - 0x1p23 * a1, x1 = (int)(0x1p-23 * *x), x2 = *x - 0x1p23 * x1;
  double t = a1 * x2 + a2 * x1, u = 0x1p23 * (t - 0x1p23 * (int)(0x1p-23 * t)) + a2 * x2;
  return 0x1p-46 * (*x = u - 0x1p46 * (int)(0x1p-46 * u));
}

static inline unsigned advance_lazily(unsigned state) {
  static int is_initialized;
  static unsigned multiplier;
  if (!is_initialized) {
    multiplier = 1;
    for (int i = 0; i < 13; i++) multiplier *= 5;
    is_initialized = 1;
  }
  return state * multiplier;
}

// Few significant bits make ties frequent in the sums.
static void reset_arrays(uint64_t state, int bit_count, double bias) {
  for (int i = 0; i < CAPACITY; i++) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    integers[i] = (long)(state >> 40);
    reals[i] = (double)(state >> (64 - bit_count)) / (double)(1ul << bit_count) - bias;
  }
}

static void print_state(int kernel, double result) {
  uint64_t hash = 0, bits;
  for (int i = 0; i < CAPACITY; i++) {
    memcpy(&bits, &reals[i], sizeof bits);
    hash = (hash ^ hash >> 29) * 31 + bits + (uint64_t)integers[i] * 7;
  }
  // The sign of a generated NaN depends on the processor.
  printf("kernel %d: %a %lx %d %ld\n", kernel, isnan(result) ? NAN : result, hash, rand(), lrand48());
}
"""
PARAMETERS = "int n, long *out, long *in, double *y, double *x"
LOOP = "for (int i = 0; i < n; i++)"


def list_kernels(generator: random.Random) -> list[str]:
    pick = generator.choice
    multiplier = generator.getrandbits(62) * 4 + 1
    addend = generator.getrandbits(16) | 1
    divisor = generator.randint(2, 7)
    modulus = pick([2147483647, 233280, 1000003])
    real = pick(["float", "double"])
    integer = pick(["int", "long", "unsigned char"])
    step = f"s * {multiplier}u + {addend}"
    return [
        # Generators.
        f"uint64_t s = in[0]; {LOOP} y[i] = s = ({step}) % (1ul << {generator.randint(20, 63)}); return s;",
        f"unsigned s = in[0]; {LOOP} out[i] = in[i] + ((s = {step}) >> 16); return s;",
        f"long s = in[0]; {LOOP} out[i] = s = (s * {pick([16807, 9301])} + {pick([0, 49297])}) % {modulus}; return s;",
        f"double s = 314159265; {LOOP} y[i] = advance_real(&s, 1220703125) + advance_real(&s, 1220703125); return s;",
        f"*x = 271828183; {LOOP} y[i] = advance_real(x, 1220703125); return *x;",
        f"unsigned s = 1; {LOOP} out[i] = s = advance_lazily(s); return s;",
        f"uint64_t s = 1; {LOOP} out[i] = s = s * (s + 2) + {addend}; return s;",
        f"unsigned s = 5; {LOOP} {{ s = {step}; out[i] = s = s % 4099 ? s : 7; }} return s;",
        f"uint64_t s = 3; {LOOP} out[i + 1] = out[i] / 2 + ((s = {step}) >> 40); return s;",
        f"{LOOP} out[i] = rand() % 1000 + in[i], y[i] = random(); return 0;",
        f"{LOOP} y[i] = drand48(), out[i] = lrand48(), out[i] -= mrand48(); return 0;",
        f"{LOOP} integers[i] = rand() % 1000003; return 0;",
        f"{LOOP} out[rand() % 64]++; return 0;",
        f"{LOOP} if (in[i] % {divisor}) out[i] = rand(); return 0;",
        f"{LOOP} {{ long t = out[i]; int j = rand() % n; out[i] = out[j], out[j] = t; }} return 0;",
        # Ordered sums.
        f"double s = {pick(['0', '-0.0', '0x1p40', '-1e3'])}; {LOOP} s += x[i]; return s;",
        "float s = 0; for (int i = n - 1; i >= 0; i--) s -= (float)x[i]; return s;",
        f"{real} s = 1, t = 0; {LOOP} {{ {real} v = x[i]; y[i] = v * 3; if (in[i] % {divisor}) s += v; t += v * v; }}"
        " return s + t;",
        f"{LOOP} *y += x[i] * x[i + 1]; return *y;",
        f"double s = 0; {LOOP} y[i] = s += x[i]; return s;",
        f"double s = 0; {LOOP} s += drand48() - 0.4; return s;",
        # Prefix sums and compaction.
        f"{LOOP} out[i + 1] = out[i] + in[i] % {divisor}; return out[n];",
        f"{integer} s = 3; {LOOP} {{ long t = in[i] % 9; out[i] = s; s += t; }} return s;",
        f"long s = 0; {LOOP} {{ out[i] = s; s += in[i] % 9; }} return s;",
        f"int k = 2; {LOOP} if (in[i] % {divisor} == 0) out[k++] = in[i]; return k;",
        f"long k = 0; {LOOP} if (x[i] > 0.2) y[k++] = i, y[k++] = x[i]; return k;",
        f"int k = 0; for (int i = 0; i < n / 8; i++) {{ out[i] = k; for (int j = 0; j < n % 7 + 2; j++)"
        f" if ((i + j) % {divisor}) y[++k] = i * 0.5 + j; }} return k;",
        f"int k = 0; {LOOP} {{ out[k] = i; k += in[i] % 2; }} return k;",
        f"int k = 0; {LOOP} if (in[i] % {divisor}) out[k] = i, out[++k + 1] = -i; return k;",
        f"int k = 0; {LOOP} {{ double v = drand48(); if (v < 0.3) y[k++] = v; }} return k;",
        # Searches.
        f"{LOOP} if (in[i] % {pick([97, 3001, 9001])} == 1 || x[i] > 2) return i; return -1;",
        "int i = n; while (i > 0 && in[i - 1] % 5003) i--; return i;",
        "in[n] = -1; for (long i = 0; i < (long)n << 24; i++) if (in[i] < 0) return i; return -1;",
    ]


def main() -> None:
    generator = random.Random(int(sys.argv[1]))
    kernels = list_kernels(generator)
    print(PRELUDE)
    for index, body in enumerate(kernels):
        print(f"__attribute__((noinline)) static double run_kernel_{index}({PARAMETERS}) {{ {body} }}")
    print(f"static double (*const kernels[])({PARAMETERS}) = {{")
    print(", ".join(f"run_kernel_{index}" for index in range(len(kernels))), "};")
    print("int main(void) {")
    print("  integers = malloc(CAPACITY * sizeof *integers), reals = malloc(CAPACITY * sizeof *reals);")
    print(f"  for (int kernel = 0; kernel < {len(kernels)}; kernel++) {{")
    # The trip count, and the distance from the input to the output.
    runs = [(generator.randint(1, 40), 30000), (generator.randint(9000, 14000), 30000), (5001, 30000)]
    runs += [(generator.randint(4200, 6000), distance) for distance in (0, generator.choice([-3, -1, 1, 2, 900]))]
    for count, distance in runs:
        bit_count, bias = generator.choice([14, 45, 53]), generator.choice([0, 0.1, 0.5])
        print(f"    reset_arrays({generator.getrandbits(63)}u + kernel, {bit_count}, {bias});")
        arrays = ", ".join(f"{name} + {8 + distance}, {name} + 8" for name in ("integers", "reals"))
        print(f"    print_state(kernel, kernels[kernel]({count}, {arrays}));")
    print("  }\n}")


if __name__ == "__main__":
    main()
