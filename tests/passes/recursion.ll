; RUN: %pass=omp-gpu-recursion %s | FileCheck %s --implicit-check-not='call i1 @__omp_gpu_stack_is_exhausted'
; One function on each cycle checks the stack; other functions have no check.
define void @leaf() {
  ret void
}

define i32 @ping(i32 %n) {
  call void @leaf()
  %result = call i32 @pong(i32 %n)
  ret i32 %result
}

; CHECK: define i32 @pong(
; CHECK-NEXT: call i1 @__omp_gpu_stack_is_exhausted()
; CHECK: call i32 @pong.spill(i32 %n)
define i32 @pong(i32 %n) {
  %result = call i32 @ping(i32 %n)
  ret i32 %result
}

; A small function is inlined into itself three times, so four levels share a check.
; CHECK: define void @descend(
; CHECK-NEXT: call i1 @__omp_gpu_stack_is_exhausted()
; CHECK-COUNT-4: call void @leaf()
; CHECK-NEXT: call void @descend()
define void @descend() {
  call void @leaf()
  call void @descend()
  ret void
}

; CHECK: define internal i32 @pong.spill(
; CHECK: call void @__omp_gpu_stack_spill_and_call(ptr @pong.resume,
