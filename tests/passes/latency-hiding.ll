; RUN: %pass=omp-gpu-latency-hiding %s | FileCheck %s

; The long version loads eight elements before it stores any, if the arrays do not overlap within a batch. It prefetches
; once for each 32 bytes.
; CHECK-LABEL: @scan(
; CHECK: [[THRESHOLD:%.*]] = call i64 @__omp_gpu_adjust_loop_threshold(i64 31)
; CHECK: icmp uge i64 {{.*}}, [[THRESHOLD]]
; CHECK: icmp uge i64 {{.*}}, 63
; CHECK: {{^}}loop:
; CHECK-NOT: store
; CHECK: call void @__omp_gpu_prefetch_to_l1(ptr %source, i64 512)
; CHECK-NOT: {{store|prefetch}}
; CHECK: call void @__omp_gpu_prefetch_to_l1(ptr %source.4, i64 512)
; CHECK-NOT: {{store|prefetch}}
; CHECK: %value.7 = load
; CHECK-COUNT-8: store double
define void @scan(ptr %input, ptr %output, i64 %count) "omp-gpu-grid" {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %total, %loop ]
  %source = getelementptr double, ptr %input, i64 %index
  %value = load double, ptr %source
  %total = fadd double %sum, %value
  %destination = getelementptr double, ptr %output, i64 %index
  store double %total, ptr %destination
  %next = add nuw i64 %index, 1
  %is_done = icmp eq i64 %next, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}

; After an early exit the next element may be invalid, so it is only prefetched. A large stride leaves the page.
; CHECK-LABEL: @search(
; CHECK: {{^}}loop:
; CHECK: %value = load
; CHECK-NEXT: call void @__omp_gpu_prefetch_to_l2(ptr %source, i64 65536)
; CHECK-NOT: load
; CHECK: ret i64
define i64 @search(ptr %input, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %latch ]
  %source = getelementptr [8192 x i8], ptr %input, i64 %index
  %value = load i1, ptr %source
  br i1 %value, label %exit, label %latch
latch:
  %next = add nuw i64 %index, 1
  %is_done = icmp eq i64 %next, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret i64 %index
}

; CHECK-LABEL: @run_short_loop(
; CHECK-NOT: call
; CHECK: ret i8
define i8 @run_short_loop(ptr %input) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr i8, ptr %input, i64 %index
  %value = load i8, ptr %source
  %next = add nuw i64 %index, 1
  %is_done = icmp eq i64 %next, 20
  br i1 %is_done, label %exit, label %loop
exit:
  ret i8 %value
}
