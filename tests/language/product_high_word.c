// The high word of a 64-bit product includes the carry from the low word. ptxas loses it if the word is
// unpacked by mov.b64 and multiplied again in a loop, as for this remainder test.
// RUN: compare-with-native %s
// RUN: %if ptxas %{ omp-gpu-cc -O2 --offload-arch=sm_90 -save-temps %s -o product && \
// RUN:   FileCheck --implicit-check-not='{_,' %s < product.ptx && grep ptx-repairs product %}
// CHECK: shr.u64 shifted
#include <stdint.h>
#include <stdio.h>

__attribute__((noinline)) static int count_until_match(const volatile uint16_t *key, int limit) {
  int count = 0;
  while (count < limit && (uint32_t)(*key * 0x9e3779b97f4a7c15ul >> 32) % 61 != 7) count++;
  return count;
}

int main(int argc, char **argv) {
  for (uint16_t key = 0; key < 1000; key++)
    if (count_until_match(&key, argc + 5) == 0) printf("%d\n", key);
}
