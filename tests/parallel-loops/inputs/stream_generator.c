// Usage: stream_generator SEED LOOP_COUNT
// Prints a program of random sequential loops over pointers, which it calls with overlapping and disjoint arrays.
#include "check.h"

#include <stdlib.h>

static const char *const types[] = {"uint8_t", "uint16_t", "uint32_t", "uint64_t"};
static int common_stride;

static void print_element(void) {
  static const int strides[] = {1, -1, 2, 0, 5, -3};
  int stride = get_random_below(3) ? common_stride : strides[get_random_below(ARRAY_LENGTH(strides))];
  char array = (char)('a' + get_random_below(3));
  if (get_random_below(8)) {
    printf("%c[%d * i + %d]", array, stride, (int)get_random_below(7) - 3);
    return;
  }
  printf("%c[", array);
  print_element();
  printf(" %% 64]");
}

static void print_statement(void) {
  switch (get_random_below(10)) {
  case 0: printf("    if (state %% 64 == 7) break;\n"); return;
  case 1: printf("    if (state & 4)"); break;
  default:
  }
  printf("    ");
  if (get_random_below(2)) {
    print_element();
    printf(" = ");
  }
  printf("state = state * 5 + ");
  print_element();
  printf(";\n");
}

int main(int argc, char **argv) {
  if (argc != 3) return EXIT_FAILURE;
  for (int i = 0; i < atoi(argv[1]) * 10007; i++) get_random_bits();
  int loop_count = atoi(argv[2]);
  puts("#include \"check.h\"\nstatic uint64_t memory[8192];");
  for (int i = 0; i < loop_count; i++) {
    const char *type = types[get_random_below(ARRAY_LENGTH(types))];
    common_stride = get_random_below(3) ? 1 : -1;
    printf("NOINLINE static uint64_t run_loop_%d(void *first, void *second, void *third, long count) {\n"
           "  %s *a = first, *b = second;\n  %s *c = third;\n  uint64_t state = 1;\n"
           "  for (long i = 0; i < count; i++) {\n",
           i, type, types[get_random_below(ARRAY_LENGTH(types))]);
    for (unsigned count = 1 + get_random_below(3); count--;) print_statement();
    puts("  }\n  return state;\n}");
  }
  puts("static uint64_t (*volatile const loops[])(void *, void *, void *, long) = {");
  for (int i = 0; i < loop_count; i++) printf("  run_loop_%d,\n", i);
  puts("};\n"
       "static uint64_t *choose_array(void) {\n"
       "  unsigned spread = 4u << get_random_below(4) * 3;\n"
       "  return memory + 3000 + get_random_below(spread);\n"
       "}\n"
       "int main(void) {\n"
       "  for (size_t i = 0; i < ARRAY_LENGTH(memory); i++) memory[i] = get_random_bits();\n"
       "  for (size_t i = 0; i < ARRAY_LENGTH(loops); i++) {\n"
       "    uint64_t hash = 0;\n"
       "    for (int call = 0; call < 200; call++) {\n"
       "      uint64_t *first = choose_array(), *second = choose_array(), *third = choose_array();\n"
       "      hash = hash * 3 + loops[i](first, second, third, get_random_below(150));\n"
       "    }\n"
       "    printf(\"%zu: %lx %x\\n\", i, hash, compute_checksum(memory, sizeof memory));\n"
       "  }\n"
       "}");
}
