; RUN: %pass=omp-gpu-indirect-calls %s | FileCheck %s
; Every call through a pointer, and every function that one may reach, has one signature.
; CHECK: @table = global ptr @target.entry
@table = global ptr @target

define internal i32 @target(i32 %x) {
  ret i32 %x
}

; CHECK: call i64 %f(i64 %{{.*}}, i64 undef, double 1.0
; CHECK: call i64 %f(i64 1, i64 2, double undef)
; CHECK: call i32 @target(i32 3)
define void @caller(ptr %f) {
  call void %f(double 1.0, ptr %f)
  call i32 %f(i32 1, i32 2)
  call i32 @target(i32 3)
  ret void
}
; CHECK: define internal i64 @target.entry(i64 %0, i64 %1, double %2)
