; RUN: %pass=omp-gpu-task-calls,simplifycfg %s | FileCheck %s
; An untied task branches to its next part instead of resubmitting itself. Other tasks are still submitted.

declare i32 @__kmpc_omp_task(ptr, i32, ptr)
declare ptr @create_child()
declare void @run_last_part()

; CHECK-NOT: switch
; CHECK-NOT: @__kmpc_omp_task(ptr null
; CHECK: call i32 @__kmpc_omp_task(ptr null, i32 0, ptr %child)
; CHECK-NOT: @__kmpc_omp_task(ptr null
; CHECK: call void @run_last_part()
; CHECK-NEXT: ret void
define void @.omp_outlined.(ptr %part_address, ptr %task_address) {
  %part = load i32, ptr %part_address
  switch i32 %part, label %exit [i32 0, label %start
                                 i32 1, label %first
                                 i32 2, label %last]
start:
  store i32 1, ptr %part_address
  %task = load ptr, ptr %task_address
  call i32 @__kmpc_omp_task(ptr null, i32 0, ptr %task)
  br label %exit
first:
  %child = call ptr @create_child()
  store i32 0, ptr %child
  call i32 @__kmpc_omp_task(ptr null, i32 0, ptr %child)
  store i32 2, ptr %part_address
  %same_task = load ptr, ptr %task_address
  call i32 @__kmpc_omp_task(ptr null, i32 0, ptr %same_task)
  br label %exit
last:
  call void @run_last_part()
  br label %exit
exit:
  ret void
}

declare ptr @__kmpc_omp_task_alloc(ptr, i32, i32, i64, i64, ptr)
declare ptr @__kmpc_task_allow_completion_event(ptr, i32, ptr)
declare i32 @run_task(i32, ptr)

; A task may be merged, unless another runtime call needs its descriptor.
; CHECK-LABEL: @create_tasks
; CHECK: [[LOCAL:%.*]] = alloca [56 x i8], align 16
; CHECK: call i1 @__omp_gpu_can_merge_task(i32 1)
; CHECK: [[PREVIOUS:%.*]] = call i1 @__omp_gpu_begin_merged_task()
; CHECK-NEXT: call i32 @run_task(i32 0, ptr [[LOCAL]])
; CHECK-NEXT: call void @__omp_gpu_end_merged_task(i1 [[PREVIOUS]])
; CHECK-NOT: call {{.*}}merge
define void @create_tasks() {
  %task = call ptr @__kmpc_omp_task_alloc(ptr null, i32 0, i32 1, i64 40, i64 8, ptr @run_task)
  call i32 @__kmpc_omp_task(ptr null, i32 0, ptr %task)
  %detached = call ptr @__kmpc_omp_task_alloc(ptr null, i32 0, i32 1, i64 40, i64 8, ptr @run_task)
  call ptr @__kmpc_task_allow_completion_event(ptr null, i32 0, ptr %detached)
  call i32 @__kmpc_omp_task(ptr null, i32 0, ptr %detached)
  ret void
}
