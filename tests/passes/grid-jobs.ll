; RUN: %pass=omp-gpu-grid-jobs %s | FileCheck %s
@submitted = global ptr null

define void @job(ptr %result) "omp-gpu-grid" {
  store i1 true, ptr %result
  ret void
}

; An odd ID replaces its address, and the dispatcher calls it directly.
; CHECK-LABEL: define void @submit_job(
; CHECK-NEXT: store ptr inttoptr (i64 1 to ptr), ptr @submitted
define void @submit_job() {
  store ptr @job, ptr @submitted
  ret void
}

; CHECK-LABEL: define void @__omp_gpu_call_job(
; CHECK: i64 1, label
; CHECK: call void @job(
