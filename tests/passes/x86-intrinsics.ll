; RUN: %pass=omp-gpu-processor-queries,omp-gpu-x86-intrinsics %s | FileCheck %s

declare <2 x i64> @__omp_x86_sse2_pslli_w(<2 x i64>, i64)
declare i8 @__omp_x86_addcarry_32(i8, i32, i32, ptr)

; Operands and results are cast to the types of the implementation, which is inlined for an immediate.
; CHECK-LABEL: @shift(
; CHECK: [[OPERAND:%.*]] = bitcast <8 x i16> %a to <2 x i64>
; CHECK: [[RESULT:%.*]] = call <2 x i64> @__omp_x86_sse2_pslli_w(<2 x i64> [[OPERAND]], i64 3) [[INLINE:#[0-9]+]]
; CHECK: bitcast <2 x i64> [[RESULT]] to <8 x i16>
define <8 x i16> @shift(<8 x i16> %a) "target-features"="+sse2" {
  %result = call <8 x i16> @llvm.x86.sse2.pslli.w(<8 x i16> %a, i32 3)
  ret <8 x i16> %result
}

; CHECK-LABEL: @add(
; CHECK: call i8 @__omp_x86_addcarry_32(i8 %carry, i32 %a, i32 %a, ptr [[SUM:%.*]])
; CHECK: load i32, ptr [[SUM]]
define { i8, i32 } @add(i8 %carry, i32 %a) "target-features"="+adx" {
  %result = call { i8, i32 } @llvm.x86.addcarry.32(i8 %carry, i32 %a, i32 %a)
  ret { i8, i32 } %result
}

; The output is ebx, which is number 1. Assembly with any other instruction is unchanged.
; CHECK-LABEL: @query(
; CHECK: [[EBX:%.*]] = call i32 @__omp_x86_cpuid(i32 7, i32 0, i32 1)
; CHECK: asm "cpuid; bswap $0"
define i32 @query() {
  %ebx = call i32 asm "xchgl %ebx, $0; cpuid; xchgl %ebx, $0", "=r,{ax},{cx}"(i32 7, i32 0)
  %swapped = call i32 asm "cpuid; bswap $0", "={bx},{ax}"(i32 %ebx)
  ret i32 %swapped
}

; CHECK-NOT: target-features
; CHECK: attributes [[INLINE]] = { alwaysinline }
