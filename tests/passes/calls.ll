; RUN: %pass=omp-gpu-calls,instsimplify %s | FileCheck %s
; Integers and floating-point values each keep their own order, and a missing argument is zero.
define i64 @callee(double %x, i64 %a, ptr %b) {
  ret i64 %a
}

; CHECK: %[[RESULT:.*]] = call i64 @callee(double 2.0{{.*}}, i64 7, ptr null)
; CHECK-NEXT: trunc i64 %[[RESULT]] to i32
define i32 @caller() {
  %result = call i32 (i32, double, ...) @callee(i32 7, double 2.0)
  ret i32 %result
}
