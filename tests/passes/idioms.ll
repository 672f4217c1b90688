; RUN: %pass=omp-gpu-lanes %s | FileCheck %s
; A recurrence goes through a buffer if the remainder of its loop is parallel.

target triple = "x86_64-unknown-linux-gnu"

declare i32 @rand()

; CHECK-LABEL: define i64 @fill_with_lcg(
; CHECK: call i1 @__omp_gpu_predict_generator_states(
define i64 @fill_with_lcg(ptr %output, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next_i, %loop ]
  %state = phi i64 [ 1, %entry ], [ %next_state, %loop ]
  %product = mul i64 %state, 69069
  %next_state = add i64 %product, 1
  %address = getelementptr inbounds i64, ptr %output, i64 %i
  store i64 %next_state, ptr %address
  %next_i = add nuw nsw i64 %i, 1
  %is_done = icmp eq i64 %next_i, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret i64 %next_state
}

; CHECK-LABEL: define double @sum_in_order(
; CHECK: call i64 @__omp_gpu_add_terms_in_order(
define double @sum_in_order(ptr %terms, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next_i, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %next_sum, %loop ]
  %address = getelementptr inbounds double, ptr %terms, i64 %i
  %term = load double, ptr %address
  %next_sum = fadd double %sum, %term
  %next_i = add nuw nsw i64 %i, 1
  %is_done = icmp eq i64 %next_i, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret double %next_sum
}

; The last store to an element must win.
; CHECK-LABEL: define void @scatter_randomly(
; CHECK-NOT: @__omp_gpu_
; CHECK: ret void
define void @scatter_randomly(ptr %output, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next_i, %loop ]
  %index = call i32 @rand()
  %address = getelementptr inbounds i64, ptr %output, i32 %index
  store i64 %i, ptr %address
  %next_i = add nuw nsw i64 %i, 1
  %is_done = icmp eq i64 %next_i, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}
