; RUN: %pass=omp-gpu-phases,verify %s | FileCheck %s
; RUN: %pass=omp-gpu-phases,omp-gpu-device-phases %s | not grep -e '@__omp_gpu_phase\.' -e 'call.*require_device'
declare void @__kmpc_barrier()
declare void @use(ptr)

; The device polls at the header. It passes the inputs and the header's phis in the record, and then continues at the
; exit that the host took, or at the header.
; CHECK-LABEL: define i64 @search(
; CHECK: load i1, ptr @__omp_gpu_phase_is_enabled.1
; CHECK: %result = phi i64 [ %index, %{{.*}} ], [ [[RESULT:%.*]], %{{.*}} ]
; CHECK: call i32 @__omp_gpu_poll_loop(
; CHECK: store ptr %values,
; CHECK-NEXT: store i64 %index,
; CHECK: call void @__omp_gpu_offload_loop(ptr {{.*}}, i32 1)
; CHECK-NEXT: call i32 @__omp_gpu_phase.1()
; CHECK: switch i32
; CHECK: [[RESULT]] = load i64, ptr getelementptr (i8, ptr @__omp_gpu_phase_record,
define i64 @search(ptr %values) "omp-gpu-program" {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %address = getelementptr i8, ptr %values, i64 %index
  %value = load i8, ptr %address
  %next = add i64 %index, 1
  %is_end = icmp eq i8 %value, 0
  br i1 %is_end, label %exit, label %loop
exit:
  %result = phi i64 [%index, %loop]
  ret i64 %result
}

; CHECK-LABEL: define void @recurse(
; CHECK: call i1 @__omp_gpu_poll_recursion(
; CHECK: call void @__omp_gpu_offload_call(ptr {{.*}}, i32 0)
define void @recurse(ptr %pointer) "omp-gpu-program" {
  call void @recurse(ptr %pointer)
  ret void
}

; CHECK-LABEL: define void @construct(
; CHECK-NEXT: call void @__omp_gpu_require_device()
define void @construct() "omp-gpu-program" {
  call void @__kmpc_barrier()
  ret void
}

; These get no site: a short loop, a loop with an alloca, a job's callee, and a library function.
; CHECK-LABEL: define void @short_loop(
; CHECK-NOT: poll_loop
define void @short_loop() "omp-gpu-program" {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %index, 1
  %is_end = icmp eq i32 %next, 8
  br i1 %is_end, label %exit, label %loop
exit:
  ret void
}

define void @allocating_loop() "omp-gpu-program" {
  br label %loop
loop:
  %local = alloca i8
  call void @use(ptr %local)
  br label %loop
}

define void @job_callee() "omp-gpu-program" {
  br label %loop
loop:
  br label %loop
}

define void @job() "omp-gpu-job" {
  call void @job_callee()
  ret void
}

define void @library_function() {
  br label %loop
loop:
  br label %loop
}

; Sequential code calls a clone of the job's callee, which has a site.
; CHECK-LABEL: define void @caller(
; CHECK-NEXT: call void @[[CLONE:job_callee\.[0-9]+]]()
; CHECK: define internal void @[[CLONE]]()
; CHECK: call i32 @__omp_gpu_poll_loop(
define void @caller() "omp-gpu-program" {
  call void @job_callee()
  ret void
}

; CHECK-LABEL: define i32 @__omp_gpu_phase.0()
; CHECK: call void @recurse(
; CHECK-LABEL: define i32 @__omp_gpu_phase.1()
; CHECK: load i8,
; CHECK: call i32 @__omp_gpu_poll_host_loop()
