; RUN: %pass=omp-gpu-regions,omp-gpu-teams %s | FileCheck %s
; A region gets a folded version unless it can observe its team.

@result = global i32 0
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @__kmpc_barrier(ptr, i32)
declare i32 @omp_get_thread_num()

define internal void @wait_at_barrier() {
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

; The orphaned barrier is inlined.
; CHECK-LABEL: define internal void @anonymous_region(
; CHECK-NEXT: call void @__kmpc_barrier(
define internal void @anonymous_region(ptr %thread_id, ptr %bound_id) {
  call void @wait_at_barrier()
  ret void
}

define internal void @observing_region(ptr %thread_id, ptr %bound_id) {
  %rank = call i32 @omp_get_thread_num()
  store i32 %rank, ptr @result
  ret void
}

; CHECK-LABEL: define void @fork_anonymous(
; CHECK: call i1 @__omp_gpu_can_fold_region()
; CHECK-DAG: call void [[FOLDED:@anonymous_region\.[0-9]+]](
; CHECK-DAG: call void @__omp_gpu_fork_team(
define void @fork_anonymous() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @anonymous_region)
  ret void
}

; CHECK-LABEL: define void @fork_observing(
; CHECK-NOT: can_fold_region
; CHECK: call void @__omp_gpu_fork_team(
; CHECK: call void @__omp_gpu_join_team(
define void @fork_observing() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @observing_region)
  ret void
}

; CHECK: define internal void [[FOLDED]](
; CHECK-NEXT: ret void
