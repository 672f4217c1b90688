; RUN: %pass=omp-gpu-lanes %s | FileCheck %s
target datalayout = "e-i64:64-n8:16:32:64"

; The job requires a stride that is at least a row's size. The table is in no known variable, so its range is checked.
; CHECK-LABEL: define void @fill_rows(
; CHECK: call i1 @__omp_gpu_is_readable_range(
; CHECK: [[STRIDE:%.*]] = call i64 @__omp_gpu_get_row_stride(
; CHECK: add i64 [[STRIDE]], -8000
; CHECK: call void @fill_rows
define void @fill_rows(ptr %table) {
entry:
  br label %rows
rows:
  %row_index = phi i64 [ 0, %entry ], [ %next_row, %row_end ]
  %element = getelementptr ptr, ptr %table, i64 %row_index
  %row = load ptr, ptr %element, align 8, !tbaa !0
  br label %columns
columns:
  %column = phi i64 [ 0, %rows ], [ %next_column, %columns ]
  %address = getelementptr i64, ptr %row, i64 %column
  %value = mul i64 %row_index, %column
  store i64 %value, ptr %address, !tbaa !1
  %next_column = add nsw i64 %column, 1
  %has_column = icmp slt i64 %next_column, 1000
  br i1 %has_column, label %columns, label %row_end
row_end:
  %next_row = add nsw i64 %row_index, 1
  %has_row = icmp slt i64 %next_row, 500
  br i1 %has_row, label %rows, label %exit
exit:
  ret void
}

; Adjacent iterations write the same row, so the check is removed again.
; CHECK-LABEL: define void @write_adjacent_rows(
; CHECK-NOT: get_row_stride
; CHECK: ret void
define void @write_adjacent_rows(ptr %table) {
entry:
  br label %rows
rows:
  %row_index = phi i64 [ 0, %entry ], [ %next_row, %rows ]
  %next_row = add nsw i64 %row_index, 1
  %element = getelementptr ptr, ptr %table, i64 %row_index
  %next_element = getelementptr ptr, ptr %table, i64 %next_row
  %row = load ptr, ptr %element, align 8, !tbaa !0
  %following_row = load ptr, ptr %next_element, align 8, !tbaa !0
  %value = load i64, ptr %row, !tbaa !1
  store i64 %value, ptr %following_row, !tbaa !1
  %has_row = icmp slt i64 %next_row, 500
  br i1 %has_row, label %rows, label %exit
exit:
  ret void
}

!0 = !{!2, !2, i64 0}
!1 = !{!3, !3, i64 0}
!2 = !{!"pointer", !4}
!3 = !{!"long", !4}
!4 = !{!"root"}
