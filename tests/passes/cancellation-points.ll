; RUN: %pass=omp-gpu-cancellation-points %s | FileCheck %s
; Only the calls of cancellation points get tests.
declare i32 @pthread_cancel(i64)
declare void @pthread_testcancel()
declare i32 @__isoc23_fscanf(ptr, ptr, ...)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)

; CHECK: %[[OUTER:.*]] = call {{.*}}@__omp_gpu_begin_cancellation_point(ptr %stream)
; CHECK-NEXT: @__isoc23_fscanf(
; CHECK-NEXT: @__omp_gpu_end_cancellation_point(i1 {{.*}}%[[OUTER]])
; CHECK-NEXT: @pthread_mutex_lock(
; CHECK-NEXT: @pthread_cond_wait(
; CHECK-NEXT: @__omp_gpu_unwind_if_cancelled()
; CHECK-NEXT: @__omp_gpu_unwind_if_cancelled()
; CHECK-NEXT: ret void
define void @f(ptr %stream, ptr %mutex) {
  call i32 (ptr, ptr, ...) @__isoc23_fscanf(ptr %stream, ptr null)
  call i32 @pthread_mutex_lock(ptr %mutex)
  call i32 @pthread_cond_wait(ptr null, ptr %mutex)
  call void @pthread_testcancel()
  ret void
}
