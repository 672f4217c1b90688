; RUN: %pass=omp-gpu-continuation-calls,omp-gpu-continuation-frames,omp-gpu-stack,omp-gpu-continuations %s | FileCheck %s
; A function between call_resumable and suspend_continuation saves what is live across the call. Others do not change.
declare void @__omp_gpu_call_resumable(ptr, ptr)
declare void @__omp_gpu_suspend_continuation()
declare ptr @__errno_location()

; CHECK-LABEL: define void @delimiter(
; CHECK-NEXT: call void @body(ptr null)
; CHECK-NEXT: ret void
define void @delimiter() {
  call void @__omp_gpu_call_resumable(ptr @body, ptr null)
  ret void
}

; CHECK-LABEL: define void @body(
; CHECK-NEXT: call {{.*}}i1 @__omp_gpu_continuation_is_resuming()
; CHECK: call void @__omp_gpu_suspend_continuation()
; CHECK-NEXT: call {{.*}}i1 @__omp_gpu_continuation_is_suspending()
; CHECK: restore:
; CHECK-NEXT: %[[POPPED:.*]] = call ptr @__omp_gpu_continuation_pop(i64 16)
; CHECK-NEXT: %[[SLOT:.*]] = getelementptr i8, ptr %[[POPPED]], i64 4
; CHECK-NEXT: load i32, ptr %[[SLOT]]
; CHECK-NEXT: call ptr @__errno_location()
; CHECK: suspend:
; CHECK-NEXT: %[[PUSHED:.*]] = call ptr @__omp_gpu_continuation_push(i64 16)
; CHECK-NEXT: store i32 0, ptr %[[PUSHED]]
; CHECK-NEXT: getelementptr
; CHECK-NEXT: store i32 %value
; CHECK-NEXT: ret void
define void @body(ptr %argument) {
  %value = load i32, ptr %argument
  %errno = call ptr @__errno_location()
  call void @__omp_gpu_suspend_continuation()
  store i32 %value, ptr %errno
  ret void
}

; CHECK-LABEL: define void @__omp_gpu_deliver_signals(
; CHECK-NOT: is_resuming
; CHECK: call void @__omp_gpu_continuation_report_barrier()
define void @__omp_gpu_deliver_signals() {
  call void @body(ptr null)
  ret void
}

; CHECK-LABEL: define void @outside_any_continuation(
; CHECK-NEXT: call void @body(ptr null)
; CHECK-NEXT: ret void
define void @outside_any_continuation() {
  call void @body(ptr null)
  ret void
}
