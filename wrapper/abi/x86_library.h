// The names in the library that implements x86 instructions, which is built from wrapper/runtime/x86.
#pragma once

#define X86_LIBRARY "x86-instructions.bc"

// The function that implements llvm.x86.sse2.pmadd.wd is X86(sse2_pmadd_wd). Each of its parameters is an integer or
// has the size of the intrinsic's. If the intrinsic returns a pair, a last parameter points to the second element.
#define X86(name) __omp_x86_##name
#define X86_PREFIX "__omp_x86_"

// The order of the results of cpuid, for the last parameter of X86(cpuid).
enum cpuid_register { CPUID_EAX, CPUID_EBX, CPUID_ECX, CPUID_EDX, CPUID_REGISTER_COUNT };
