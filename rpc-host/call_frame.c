// The x86-64 ABI passes integers and floating-point values in separate registers, and the remaining arguments
// like a structure in memory. So a function of any signature can be called with all of those.
#include "rpc-host/call_frame.h"

enum { INTEGER_REGISTER_COUNT = 6, REAL_REGISTER_COUNT = 8, SHORT_STACK_SLOTS = 8 };

union stack_arguments {
  struct {
    uint64_t slots[SHORT_STACK_SLOTS];
  } short_form;
  struct {
    uint64_t slots[2 * MAX_LIBRARY_ARGUMENTS];
  } long_form;
};

struct passed_arguments {
  uint64_t integers[INTEGER_REGISTER_COUNT];
  double reals[REAL_REGISTER_COUNT];
  unsigned integer_count, real_count, slot_count;
  union stack_arguments *stack;
};

struct integer_and_real {
  uint64_t integer;
  double real;
};

struct two_reals {
  double real, imaginary;
};

static void add_argument(struct passed_arguments *passed, uint64_t bits, bool is_real) {
  if (is_real && passed->real_count < REAL_REGISTER_COUNT)
    passed->reals[passed->real_count++] = __builtin_bit_cast(double, bits);
  else if (!is_real && passed->integer_count < INTEGER_REGISTER_COUNT)
    passed->integers[passed->integer_count++] = bits;
  else
    passed->stack->long_form.slots[passed->slot_count++] = bits;
}

#define CALL_WITH_STACK(result_type, stack)                                                                  \
  ((result_type (*)(uint64_t, ...))frame->function)(integers[0], integers[1], integers[2], integers[3],      \
                                                    integers[4], integers[5], reals[0], reals[1], reals[2],  \
                                                    reals[3], reals[4], reals[5], reals[6], reals[7], stack)

uint64_t invoke_function(struct call_frame *frame) {
  union stack_arguments stack;
  stack.short_form = (typeof(stack.short_form)){};
  struct passed_arguments passed = {.stack = &stack};
  unsigned length_count = 0;
  for (int i = 0; i < frame->argument_count; i++) {
    add_argument(&passed, frame->values[i].host, frame->arguments[i].kind == ARGUMENT_REAL);
    length_count += frame->arguments[i].has_fortran_length;
  }
  while (length_count--) add_argument(&passed, 1, false);
  const uint64_t *integers = passed.integers;
  const double *reals = passed.reals;
  if (frame->result == RESULT_COMPLEX) {
    struct two_reals result = CALL_WITH_STACK(struct two_reals, stack.long_form);
    frame->imaginary_part = result.imaginary;
    return __builtin_bit_cast(uint64_t, result.real);
  }
  struct integer_and_real result = passed.slot_count <= SHORT_STACK_SLOTS
                                       ? CALL_WITH_STACK(struct integer_and_real, stack.short_form)
                                       : CALL_WITH_STACK(struct integer_and_real, stack.long_form);
  switch (frame->result) {
  case RESULT_VOID: return 0;
  case RESULT_INT: return (int)result.integer;
  case RESULT_REAL: return __builtin_bit_cast(uint64_t, result.real);
  default: return result.integer;
  }
}
