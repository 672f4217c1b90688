; RUN: %pass=omp-gpu-openmp %s | FileCheck %s

declare void @__kmpc_fork_teams(ptr, i32, ptr, ...)

define internal void @teams_region(ptr %thread_id, ptr %bound_id) {
  ret void
}

; The teams of a league run sequentially.
; CHECK-LABEL: define void @run_league
; CHECK: call void @__omp_gpu_begin_league(ptr [[STATE:%.*]], i32 1)
; CHECK-NEXT: br label %[[BODY:.*]]
; CHECK: call void @teams_region(
; CHECK-NEXT: call i1 @__omp_gpu_advance_league(ptr [[STATE]])
; CHECK: br label %[[BODY]]
define void @run_league() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_teams(ptr null, i32 0, ptr @teams_region)
  ret void
}

@reduction_size.items = common thread_local global i64 0

; A task reduction's length comes from its private copy.
; CHECK-LABEL: define internal ptr @.red_comb.
; CHECK: [[SIZE:%.*]] = call i64 @__omp_gpu_get_reduction_size(ptr %source)
; CHECK: [[LENGTH:%.*]] = udiv i64 [[SIZE]], 4
; CHECK: getelementptr i32, ptr %destination, i64 [[LENGTH]]
define internal ptr @.red_comb.(ptr %destination, ptr %source) {
  %address = call ptr @llvm.threadlocal.address.p0(ptr @reduction_size.items)
  %length = load i64, ptr %address
  %end = getelementptr i32, ptr %destination, i64 %length
  ret ptr %end
}
