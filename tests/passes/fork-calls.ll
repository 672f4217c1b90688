; RUN: %pass=omp-gpu-fork-calls %s | FileCheck %s
; The program starts below fork's root, and a child leaves a borrowed context before it creates a thread.
define void @__omp_gpu_run_forkable_program(ptr %launch) {
  ret void
}

define void @__omp_gpu_count_borrowed_work(i32 %work) {
  ret void
}

define void @__omp_gpu_start_program(ptr %launch) {
  ret void
}

; CHECK-LABEL: define void @region(
; CHECK-NEXT: call void @__omp_gpu_run_forkable_program(ptr %launch)
define void @region(ptr %launch) {
  call void @__omp_gpu_start_program(ptr %launch)
  ret void
}

; CHECK-LABEL: define i32 @pthread_create(
; CHECK-NEXT: call void @__omp_gpu_require_own_context()
define i32 @pthread_create() {
  ret i32 0
}

; CHECK-LABEL: define void @__omp_gpu_start_forkable_program(
; CHECK-NEXT: call void @__omp_gpu_start_program(ptr %0)
