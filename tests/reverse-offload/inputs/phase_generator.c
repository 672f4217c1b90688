// Prints a program of seeded, random loops that communicate through every kind of memory, leave by every kind of
// exit, and alternate with loops that are parallelized.
#include "check.h"

#include <stdlib.h>

static void write_element(void) {
  static const char *const arrays[] = {"global", "heap", "mapped", "local"};
  static const char *const indices[] = {"i", "i * 4099", "~i", "x", "y >> 7"};
  const char *array = arrays[get_random_below(ARRAY_LENGTH(arrays))];
  printf("%s[(%s) %% N]", array, indices[get_random_below(ARRAY_LENGTH(indices))]);
}

static void write_operand(void) {
  static const char *const scalars[] = {"x", "y", "i", "counter", "table[x % 5]", "(uint64_t)(z * 64)"};
  if (get_random_below(2)) return write_element();
  printf("%s", scalars[get_random_below(ARRAY_LENGTH(scalars))]);
}

// A loop without calls, whose accesses cross cache blocks at constant strides.
static void write_stream_loop(void) {
  unsigned stride = 1 + get_random_below(60);
  printf("for (int64_t i = 0; i < N / 61; i++) {\n"
         "y += global[N - 1 - i * %u] ^ local[i * %u + 2] ^ *(unaligned_t *)((char *)heap + i * %u);\n"
         "local[i * %u] += y;\n",
         1 + get_random_below(60), stride, 1 + get_random_below(480), stride);
  if (get_random_below(2)) printf("if (i %% 16 == 0) mapped[y %% N] += heap[~y %% N];\n");
  printf("}\n");
}

static void write_loop(unsigned function_index, unsigned depth);

static void write_statement(unsigned function_index, unsigned depth) {
  unsigned modulus = 20 + get_random_below(300);
  switch (get_random_below(depth < 2 ? 16 : 14)) {
  case 0: printf("counter += "); break;
  case 1: printf("z = z / 2 + 0.001 * (uint8_t)"); break;
  case 2: printf("*(unaligned_t *)((char *)heap + (i %% 3 + 1) * 65536 - x %% 9) ^= "); break;
  case 3: printf("if (x %% %u == 0) break;\ny ^= ", modulus); break;
  case 4: printf("if (y %% %u == 0) goto done;\nx += ", 4 * modulus); break;
  case 5: printf("if (x %% %u == 0) return y + 1;\ny -= ", 4 * modulus); break;
  case 6: printf("if (x & 4) continue;\nx = x * 5 + "); break;
  case 7: printf("push(x);\nif (y & 2) x += pop();\ny += "); break;
  case 8: printf("y += operations[x %% 2](y, &local[i %% N]) + "); break;
  case 9: printf("memmove(heap + x %% 9000, heap + y %% 9000, i %% 90);\nx ^= "); break;
  case 14:
  case 15: return write_loop(function_index, depth + 1);
  case 10:
    if (function_index && !depth)
      printf("if (i == 1 && x %% 2) x += function%u(y);\n", get_random_below(function_index));
    [[fallthrough]];
  default: write_element(); printf(" += x;\nx = x * 33 + ");
  }
  write_operand();
  printf(";\n");
}

static void write_loop(unsigned function_index, unsigned depth) {
  if (depth < 2 && get_random_below(2))
    printf("if (x %% 8 < %u) for (int j = 0; j < N; j += 8) global[j] = global[j] * 3 + j;\n", depth ? 1 : 8);
  if (!depth) write_stream_loop();
  printf("for (uint64_t i = 0, count = %u + y %% 3; i < count; i++) {\n",
         depth ? 1 : 70 + get_random_below(60));
  for (unsigned count = 2 + get_random_below(4); count--;) write_statement(function_index, depth);
  printf("}\n");
}

int main(int argc, char **argv) {
  if (argc != 3) return fputs("usage: phase_generator SEED FUNCTION_COUNT\n", stderr), 2;
  for (long count = 1000 * strtol(argv[1], nullptr, 10); count--;) get_random_bits();
  unsigned function_count = strtoul(argv[2], nullptr, 10);
  puts("#include \"check.h\"\n#include <stdlib.h>\n#include <string.h>\n#include <sys/mman.h>\n"
       "enum { N = 40000 };\n"
       "typedef uint64_t unaligned_t __attribute__((aligned(1)));\n"
       "static const uint16_t table[] = {3, 141, 59, 26, 535};\n"
       "static uint64_t global[N], *heap, *mapped, *local, counter;\n"
       "static struct node { struct node *next; uint64_t value; } *list;\n"
       "NOINLINE static void push(uint64_t value) {\n"
       "  struct node *node = malloc(sizeof *node + value % 200);\n"
       "  *node = (struct node){list, value};\n  list = node;\n}\n"
       "NOINLINE static uint64_t pop(void) {\n"
       "  struct node node = *list;\n  free(list);\n  list = node.next;\n  return node.value;\n}\n"
       "static uint64_t add(uint64_t value, uint64_t *target) { return *target += value; }\n"
       "static uint64_t mix(uint64_t value, uint64_t *target) { return *target ^= value >> 3; }\n"
       "uint64_t (*operations[])(uint64_t, uint64_t *) = {add, mix};");
  for (unsigned index = 0; index < function_count; index++) {
    printf("NOINLINE static uint64_t function%u(uint64_t x) {\nuint64_t y = x * 7 + 1;\ndouble z = 1;\n",
           index);
    write_loop(index, 0);
    puts("done:\nreturn x ^ y ^ (uint64_t)(z * 1e9);\n}");
  }
  puts(
      "int main(void) {\nuint64_t array[N] = {};\nlocal = array;\nheap = memset(aligned_alloc(65536, 5 * 65536), 0, sizeof array);\n"
      "mapped = mmap(0, sizeof array, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);");
  for (unsigned index = 0; index < function_count; index++)
    printf("PRINT_INTEGER(function%u(%u));\n", index, index);
  puts("uint64_t *arrays[] = {global, heap, mapped, local};\n"
       "for (int i = 0; i < 4; i++) PRINT_INTEGER(compute_checksum(arrays[i], sizeof array));\n"
       "while (list) counter = counter * 3 + pop();\nPRINT_INTEGER(counter);\n}");
}
