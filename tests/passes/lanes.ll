; RUN: %pass=omp-gpu-lanes %s | FileCheck %s
target datalayout = "e-i64:64-n8:16:32:64"

@values = global [4096 x i64] zeroinitializer
@counts = global [16 x i32] zeroinitializer

; The job runs only if the arrays do not overlap, and the original loop remains.
; CHECK-LABEL: define i64 @copy_and_sum(
; CHECK-DAG: call i1 @__omp_gpu_should_parallelize_loop(
; CHECK-DAG: ptrtoint ptr %source
; CHECK-DAG: ptrtoint ptr %destination
; CHECK-DAG: call void [[COPY_JOB:@copy_and_sum[^(]*]]({{.*}} [ "omp-gpu-iteration-count"(
; CHECK-DAG: store i64 %value
define i64 @copy_and_sum(ptr %destination, ptr %source, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 7, %entry ], [ %new_sum, %loop ]
  %input = getelementptr i64, ptr %source, i64 %index
  %value = load i64, ptr %input
  %output = getelementptr i64, ptr %destination, i64 %index
  store i64 %value, ptr %output
  %new_sum = add nsw i64 %sum, %value
  %next = add nsw i64 %index, 1
  %continues = icmp slt i64 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret i64 %new_sum
}

; CHECK-LABEL: define void @compute_recurrence(
; CHECK-NOT: call
; CHECK: ret void
define void @compute_recurrence() {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %input = getelementptr i64, ptr @values, i64 %index
  %value = load i64, ptr %input
  %square = mul i64 %value, %value
  %next = add nsw i64 %index, 1
  %output = getelementptr i64, ptr @values, i64 %next
  store i64 %square, ptr %output
  %continues = icmp slt i64 %next, 4000
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: define void @count_values(
; CHECK: call void [[COUNT_JOB:@count_values[^(]*]](
define void @count_values() {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %input = getelementptr i64, ptr @values, i64 %index
  %value = load i64, ptr %input
  %bin = and i64 %value, 15
  %counter = getelementptr i32, ptr @counts, i64 %bin
  %old_count = load i32, ptr %counter
  %new_count = add i32 %old_count, 1
  store i32 %new_count, ptr %counter
  %next = add nsw i64 %index, 1
  %continues = icmp slt i64 %next, 4096
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

; A lane's partial sum may overflow, so the addition loses `nsw`.
; CHECK: define internal void [[COPY_JOB]](
; CHECK-DAG: call i64 @__omp_gpu_get_first_iteration()
; CHECK-DAG: = add i64 %{{.*}}, %value
; CHECK-DAG: call void @__omp_gpu_reduce_lanes(ptr %{{.*}}, i64 1,
; CHECK: define internal void [[COUNT_JOB]](
; CHECK: atomicrmw add
