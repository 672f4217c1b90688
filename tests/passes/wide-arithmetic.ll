; RUN: %pass=omp-gpu-wide-arithmetic %s | FileCheck %s
; Wide operations become calls.
; CHECK: call x86_fp80 @__omp_gpu_extended_multiply(
; CHECK: call fp128 @__extendxftf2(
; CHECK-NEXT: call double @__trunctfdf2(
; CHECK: call i128 @__umodti3(
; CHECK-NEXT: add i128
define void @f(x86_fp80 %x, i128 %n) {
  fmul x86_fp80 %x, %x
  fptrunc x86_fp80 %x to double
  urem i128 %n, %n
  add i128 %n, %n
  ret void
}
