// Expands each entry of a .def file into a stub that the program calls. The file has already been included once
// with LIBRARY defined as empty, so that the macros of call_signature.h cannot affect the headers that it includes.
#include "wrapper/abi/argument_lists.h"
#include "wrapper/abi/call_table.h"

uint64_t __omp_gpu_call_library(struct library_call *call, struct library_value *values);
// Must precede a call during which the host may call a function of the program.
void __omp_gpu_enable_library_callbacks(void);

// clang-format off
// An argument expands to a tuple, which its name may follow.
#undef DESCRIBE_ARGUMENT
#define DESCRIBE_ARGUMENT(type, count, ...) (type, count, (__VA_ARGS__))
// A constant is the index of an argument, and UINT8_MAX an invalid index.
#undef COUNT_INDEX
#define COUNT_INDEX(n) \
  __builtin_choose_expr(__builtin_constant_p(n), (n) >= 1 && (n) <= MAX_LIBRARY_ARGUMENTS ? (n) : UINT8_MAX, COMPUTED_COUNT)

// These receive `index, type, count, (descriptor), name`.
#define DECLARE_PARAMETER(index, type, ...) , type __parameter##index
#define DECLARE_NAME(index, type, count, descriptor, name, ...) DECLARE_IF_NAMED(index, type, name)
#define GET_BITS(index, type) __builtin_bit_cast(uint64_t, (WIDEN_TYPE(type))__parameter##index)
// The name of an INT_REFERENCE or a CHARACTER denotes its value.
struct int_reference;
struct char_reference;
#define LOAD_OR_ZERO(type, bits) (bits ? *(type *)bits : 0L)
#define DECLARE_IF_NAMED(index, type, ...) __VA_OPT__(auto __VA_ARGS__ = _Generic(type, \
  struct int_reference *: LOAD_OR_ZERO(int, GET_BITS(index, type)), \
  struct char_reference *: LOAD_OR_ZERO(char, GET_BITS(index, type)), default: (WIDEN_TYPE(type))__parameter##index);)
#define LIST_DESCRIPTOR(index, type, count, descriptor, ...) {REMOVE_PARENTHESES descriptor},
#define LIST_VALUE(index, type, count, ...) {GET_BITS(index, type), __parameter##index ? (count) : 0},

// These are terms of a sum over `__arguments`, which is indexed from 1.
#define GET_COUNT(index) \
  __arguments[__arguments[index].count_index <= __argument_count ? __arguments[index].count_index : 0]
#define ADD_STREAM(index, ...) + (__arguments[index].kind == ARGUMENT_STREAM)
#define ADD_STREAM_INDEX(index, ...) ADD_STREAM(index) * index
#define ADD_COPIED(index, ...) + (__arguments[index].kind >= ARGUMENT_STRING)
#define ADD_INVALID_COUNT(index, ...) \
  + (__arguments[index].count_index && __arguments[index].count_index != COMPUTED_COUNT && \
     __arguments[index].extent != EXTENT_SIZED && GET_COUNT(index).kind != ARGUMENT_INT && GET_COUNT(index).kind != ARGUMENT_LONG)
#define ADD_INVALID_SIZE(index, ...) \
  + (__arguments[index].extent == EXTENT_SIZED && (!GET_COUNT(index).in || GET_COUNT(index).count_index))
#define SUM_ARGUMENTS(apply, ...) (0 FOR_EACH_ARGUMENT(apply, __VA_ARGS__))

#define IS_EQUAL(string, other) (!__builtin_strcmp(string, other))
#define IS_RESULT_KIND(string) \
  (IS_EQUAL(string, "INT") || IS_EQUAL(string, "LONG") || IS_EQUAL(string, "REAL") || IS_EQUAL(string, "COMPLEX") || \
   IS_EQUAL(string, "VOID") || IS_EQUAL(string, "POINTER") || IS_EQUAL(string, "TEXT") || IS_EQUAL(string, "OWNED_TEXT"))

// `name` is a string, and `result` a result_kind.
#define SELECT_FIFTH(first, second, third, fourth, fifth, ...) fifth
#define CHECK_KIND(name, index, argument) \
  static_assert(APPLY_TO_LIST(SELECT_FIFTH, SPLIT_ARGUMENT argument, true, , , false, ), \
                "the entry for " name " has the unknown argument kind " #argument);
#define CHECK_ENTRY(name, result, ...) \
  static_assert(!SUM_ARGUMENTS(ADD_INVALID_COUNT, __VA_ARGS__), "the entry for " name \
                " has a count index that is not that of an INT or LONG argument, counting from 1;" \
                " a fixed size is part of the type, as in IN(int[3])"); \
  static_assert(!SUM_ARGUMENTS(ADD_INVALID_SIZE, __VA_ARGS__), "the entry for " name \
                " has an OUT_SIZED index that is not that of an INOUT argument, counting from 1"); \
  static_assert(SUM_ARGUMENTS(ADD_STREAM, __VA_ARGS__) <= 1, "the entry for " name \
                " has too many STREAM arguments; the limit is 1"); \
  static_assert(result != RESULT_POINTER || SUM_ARGUMENTS(ADD_COPIED, __VA_ARGS__), "the entry for " name \
                " has the result POINTER but no string or buffer to point into; a handle is a LONG");
#define APPLY_FROM_128(apply, context, ...) REPORT_EXCESS_##apply(context)
#define REPORT_EXCESS_CHECK_KIND(name) static_assert(false, "the entry for " name " has too many arguments; the limit is 127");
#define REPORT_EXCESS_APPLY_TO_FIELDS(...)

#define CONVERT_RESULT(result, bits, imaginary_bits) \
  __builtin_choose_expr(result == RESULT_REAL, __builtin_bit_cast(double, bits), \
  __builtin_choose_expr(result == RESULT_COMPLEX, \
                        __builtin_complex(__builtin_bit_cast(double, bits), __builtin_bit_cast(double, imaginary_bits)), bits))

// Defines `function` with `specifiers` and the symbol `symbol`, to call `name`. `module` points to a
// host_module or is null.
#define DEFINE_STUB(specifiers, function, symbol, library, module, name, result, ...) \
  specifiers typeof(CONVERT_RESULT(result, 0ul, 0ul)) \
  function(EXPAND_AND_DROP_FIRST(FOR_EACH_ARGUMENT(DECLARE_PARAMETER, __VA_ARGS__))) __asm__(symbol); \
  specifiers typeof(CONVERT_RESULT(result, 0ul, 0ul)) \
  function(EXPAND_AND_DROP_FIRST(FOR_EACH_ARGUMENT(DECLARE_PARAMETER, __VA_ARGS__))) { \
    FOR_EACH_ARGUMENT(DECLARE_NAME, __VA_ARGS__) \
    static const struct argument __arguments[] = {{}, FOR_EACH_ARGUMENT(LIST_DESCRIPTOR, __VA_ARGS__)}; \
    enum { __argument_count = sizeof __arguments / sizeof *__arguments - 1 }; \
    CHECK_ENTRY(name, result, __VA_ARGS__) \
    static struct library_call __call = {library, name, module, __arguments + 1, __argument_count, \
                                         SUM_ARGUMENTS(ADD_STREAM_INDEX, __VA_ARGS__), result}; \
    struct library_value __values[__argument_count + !__argument_count] = {FOR_EACH_ARGUMENT(LIST_VALUE, __VA_ARGS__)}; \
    uint64_t __bits = __omp_gpu_call_library(&__call, __values); \
    return CONVERT_RESULT(result, __bits, __values->bits); \
  }

#undef LIBRARY
#define LIBRARY(library, result, name, ...) \
  static_assert(IS_RESULT_KIND(#result), "the entry for " #name " has the result " #result \
                "; it must be INT, LONG, REAL, COMPLEX, VOID, POINTER, TEXT or OWNED_TEXT"); \
  __VA_OPT__(APPLY_FROM_1(CHECK_KIND, #name, __VA_ARGS__)) \
  DEFINE_STUB(, stub_##name, #name, library, nullptr, #name, RESULT_##result, __VA_ARGS__)
// clang-format on
