// The pseudorandom number generators. They produce glibc's sequences, on which reference outputs depend.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/parallel/jump_ahead.h"

#include <errno.h>
#include <stdlib.h>

// random() is an additive feedback generator. The size of its state selects one of five types. Type 0 is a
// linear congruential generator.
enum { GENERATOR_TYPE_COUNT = 5, DEFAULT_GENERATOR_TYPE = 3 };
static const unsigned char degrees[GENERATOR_TYPE_COUNT] = {0, 7, 15, 31, 63},
                           separations[GENERATOR_TYPE_COUNT] = {0, 3, 1, 3, 1};

// Element 0 of a table precedes the state. While the table is inactive, it encodes `type` and `rear`.
static int32_t default_table[32];
static struct generator {
  int32_t *state;
  unsigned type, degree, front, rear;
} generator;
static struct lock generator_lock;

static int32_t advance_generator(struct generator *self) {
  int32_t *state = self->state;
  if (!self->degree) return state[0] = (int32_t)((state[0] * 1103515245u + 12345) & INT32_MAX);
  unsigned front = self->front, rear = self->rear, degree = self->degree;
  uint32_t sum = (uint32_t)state[front] + (uint32_t)state[rear];
  state[front] = (int32_t)sum;
  self->front = front + 1 == degree ? 0 : front + 1;
  self->rear = rear + 1 == degree ? 0 : rear + 1;
  return (int32_t)(sum >> 1);
}

static void select_state(struct generator *self, int32_t *table, unsigned type, unsigned rear) {
  unsigned degree = degrees[type];
  *self = (struct generator){table + 1, type, degree, degree ? (rear + separations[type]) % degree : 0, rear};
}

[[gnu::noinline]] static void seed_generator(struct generator *self, int32_t *table, unsigned type,
                                             unsigned seed) {
  select_state(self, table, type, 0);
  int32_t value = self->state[0] = seed ? (int32_t)seed : 1;
#pragma nounroll
  for (unsigned i = 1; i < self->degree; i++) {
    value = 16807 * (value % 127773) - 2836 * (value / 127773);
    self->state[i] = value += value < 0 ? INT32_MAX : 0;
  }
#pragma nounroll
  for (unsigned i = 0; i < 10 * self->degree; i++) advance_generator(self);
}

static void lock_generator(void) {
  acquire_if_concurrent(&generator_lock);
  if (!generator.state) seed_generator(&generator, default_table, DEFAULT_GENERATOR_TYPE, 1);
}

long random(void) {
  lock_generator();
  long value = advance_generator(&generator);
  release_if_concurrent(&generator_lock);
  return value;
}

// Advances random() by `count` calls. Bits 1 to 31 of each value are a result. The preceding slots are
// overwritten.
void generate_random_values(uint64_t *values, size_t count) {
  lock_generator();
  if (generator.type == DEFAULT_GENERATOR_TYPE) {
    uint64_t *sequence = values - FIBONACCI_DEGREE;
    int32_t *state = generator.state;
    unsigned front = generator.front;
    for (unsigned i = 0; i < FIBONACCI_DEGREE; i++)
      sequence[i] = (uint32_t)state[(front + i) % FIBONACCI_DEGREE];
    extend_fibonacci_sequence(sequence, FIBONACCI_DEGREE + count);
    generator.front = front = (front + count) % FIBONACCI_DEGREE;
    generator.rear = (generator.rear + count) % FIBONACCI_DEGREE;
    for (unsigned i = 0; i < FIBONACCI_DEGREE; i++)
      state[(front + i) % FIBONACCI_DEGREE] = (int32_t)sequence[count + i];
  } else {
    for (size_t i = 0; i < count; i++) values[i] = (uint64_t)advance_generator(&generator) << 1;
  }
  release_if_concurrent(&generator_lock);
}

void srandom(unsigned seed) {
  acquire_if_concurrent(&generator_lock);
  seed_generator(&generator, generator.state ? generator.state - 1 : default_table,
                 generator.state ? generator.type : DEFAULT_GENERATOR_TYPE, seed);
  release_if_concurrent(&generator_lock);
}

int rand(void) { return (int)random(); }
void srand(unsigned seed) { srandom(seed); }

// Returns the table, or null if `self` has none.
static char *save_generator_state(const struct generator *self) {
  if (!self->state) return nullptr;
  self->state[-1] = (int32_t)(self->type ? self->rear * GENERATOR_TYPE_COUNT + self->type : 0);
  return (char *)(self->state - 1);
}

// These two return the previous table.
static char *initialize_table(struct generator *self, unsigned seed, char *table, size_t size) {
  char *previous = save_generator_state(self);
  seed_generator(self, (int32_t *)table,
                 size < 32    ? 0
                 : size < 64  ? 1
                 : size < 128 ? 2
                 : size < 256 ? 3
                              : 4,
                 seed);
  save_generator_state(self);
  return previous;
}

static char *switch_table(struct generator *self, char *table) {
  char *previous = save_generator_state(self);
  uint32_t header = *(uint32_t *)table;
  select_state(self, (int32_t *)table, header % GENERATOR_TYPE_COUNT, header / GENERATOR_TYPE_COUNT);
  return previous;
}

enum { MIN_TABLE_BYTES = 8 };

char *initstate(unsigned seed, char *state, size_t size) {
  if (size < MIN_TABLE_BYTES) return errno = EINVAL, nullptr;
  lock_generator();
  char *previous = initialize_table(&generator, seed, state, size);
  release_if_concurrent(&generator_lock);
  return previous;
}

char *setstate(char *state) {
  lock_generator();
  char *previous = switch_table(&generator, state);
  release_if_concurrent(&generator_lock);
  return previous;
}

// Programs clear `buf->state` before initstate_r, so the generator starts at that field.
static struct generator *get_generator(struct random_data *buf) { return (struct generator *)&buf->state; }

int random_r(struct random_data *buf, int32_t *result) {
  return *result = advance_generator(get_generator(buf)), 0;
}
int setstate_r(char *statebuf, struct random_data *buf) {
  return switch_table(get_generator(buf), statebuf), 0;
}

int srandom_r(unsigned seed, struct random_data *buf) {
  return seed_generator(get_generator(buf), buf->state - 1, get_generator(buf)->type, seed), 0;
}

int initstate_r(unsigned seed, char *statebuf, size_t statelen, struct random_data *buf) {
  if (statelen < MIN_TABLE_BYTES) return errno = EINVAL, -1;
  return initialize_table(get_generator(buf), seed, statebuf, statelen), 0;
}

int rand_r(unsigned *seed) {
  unsigned value = 0;
  for (int bit_count = 11, round = 0; round < 3; round++, bit_count = 10) {
    *seed = *seed * 1103515245 + 12345;
    value = value << bit_count ^ (*seed >> 16 & ((1u << bit_count) - 1));
  }
  return (int)value;
}

static const uint64_t DEFAULT_MULTIPLIER = 0x5deece66d, DEFAULT_ADDEND = 0xb;
static uint64_t multiplier = DEFAULT_MULTIPLIER, addend = DEFAULT_ADDEND;
static unsigned short state48[3];

static uint64_t pack48(const unsigned short parts[3]) {
  return parts[0] | (uint64_t)parts[1] << 16 | (uint64_t)parts[2] << 32;
}

static uint64_t apply_step48(unsigned short state[3], uint64_t step_multiplier, uint64_t step_addend) {
  uint64_t value = pack48(state) * step_multiplier + step_addend;
  for (int i = 0; i < 3; i++) state[i] = value >> 16 * i;
  return value & (((uint64_t)1 << 48) - 1);
}

static uint64_t advance48(unsigned short state[3]) { return apply_step48(state, multiplier, addend); }

double erand48(unsigned short xsubi[3]) { return (double)advance48(xsubi) * 0x1p-48; }
long nrand48(unsigned short xsubi[3]) { return (long)(advance48(xsubi) >> 17); }
long jrand48(unsigned short xsubi[3]) { return (int32_t)(advance48(xsubi) >> 16); }
double drand48(void) { return erand48(state48); }
long lrand48(void) { return nrand48(state48); }
long mrand48(void) { return jrand48(state48); }

// Advances drand48() by `count` calls, which must be positive, and stores the state after each.
void generate_rand48_states(uint64_t *states, size_t count) {
  fill_affine_states(states, count, (struct affine_map){multiplier, addend, ((uint64_t)1 << 48) - 1},
                     advance48(state48), false);
  for (int i = 0; i < 3; i++) state48[i] = states[count - 1] >> 16 * i;
}

unsigned short *seed48(unsigned short seed16v[3]) {
  static unsigned short previous[3];
  for (int i = 0; i < 3; i++) {
    previous[i] = state48[i];
    state48[i] = seed16v[i];
  }
  multiplier = DEFAULT_MULTIPLIER;
  addend = DEFAULT_ADDEND;
  return previous;
}

void srand48(long seedval) { seed48((unsigned short[3]){0x330e, seedval, seedval >> 16}); }

void lcong48(unsigned short param[7]) {
  seed48(param);
  multiplier = pack48(param + 3);
  addend = param[6];
}

// A drand48_data that is all zero has the default parameters.
static uint64_t advance48_with(unsigned short state[3], const struct drand48_data *buffer) {
  return buffer->__init ? apply_step48(state, buffer->__a, buffer->__c)
                        : apply_step48(state, DEFAULT_MULTIPLIER, DEFAULT_ADDEND);
}

#define DEFINE_REENTRANT_PAIR(name, explicit_name, type, conversion)                                         \
  int explicit_name##_r(unsigned short xsubi[3], struct drand48_data *buffer, type *result) {                \
    uint64_t value = advance48_with(xsubi, buffer);                                                          \
    return *result = conversion, 0;                                                                          \
  }                                                                                                          \
  int name##_r(struct drand48_data *buffer, type *result) {                                                  \
    return explicit_name##_r(buffer->__x, buffer, result);                                                   \
  }
DEFINE_REENTRANT_PAIR(drand48, erand48, double, (double)value * 0x1p-48)
DEFINE_REENTRANT_PAIR(lrand48, nrand48, long, (long)(value >> 17))
DEFINE_REENTRANT_PAIR(mrand48, jrand48, long, (int32_t)(value >> 16))

int seed48_r(unsigned short seed16v[3], struct drand48_data *buffer) {
  *buffer = (struct drand48_data){{seed16v[0], seed16v[1], seed16v[2]},
                                  {buffer->__x[0], buffer->__x[1], buffer->__x[2]}};
  return 0;
}

int srand48_r(long seedval, struct drand48_data *buffer) {
  return seed48_r((unsigned short[3]){0x330e, seedval, seedval >> 16}, buffer);
}

int lcong48_r(unsigned short param[7], struct drand48_data *buffer) {
  *buffer = (struct drand48_data){
      {param[0], param[1], param[2]}, .__c = param[6], .__init = true, .__a = pack48(param + 3)};
  return 0;
}
