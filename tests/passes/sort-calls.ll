; RUN: %pass=omp-gpu-sort-calls %s | FileCheck %s
; qsort is replaced only if its comparator is pure.
@counter = global i32 0
declare void @qsort(ptr, i64, i64, ptr)
declare i32 @strcmp(ptr, ptr)
declare i32 @puts(ptr)

define i32 @pure(ptr %a, ptr %b) {
  %local = alloca ptr
  %string = load ptr, ptr %a
  store ptr %string, ptr %local
  %result = call i32 @strcmp(ptr %local, ptr %b)
  ret i32 %result
}
define i32 @writes(ptr %a, ptr %b) {
  store i32 1, ptr @counter
  ret i32 0
}
define i32 @prints(ptr %a, ptr %b) {
  %result = call i32 @puts(ptr %a)
  ret i32 %result
}
define i32 @recurses(ptr %a, ptr %b) {
  %result = call i32 @recurses(ptr %b, ptr %a)
  ret i32 %result
}

; CHECK-LABEL: define void @sort(
; CHECK-NEXT: @__omp_gpu_sort_with_pure_comparator(ptr %array, i64 %count, i64 8, i32 0, ptr null)
; CHECK-NEXT: @qsort({{.*}} @writes)
; CHECK-NEXT: @qsort({{.*}} @prints)
; CHECK-NEXT: @qsort({{.*}} @recurses)
define void @sort(ptr %array, i64 %count) {
  call void @qsort(ptr %array, i64 %count, i64 8, ptr @pure)
  call void @qsort(ptr %array, i64 %count, i64 8, ptr @writes)
  call void @qsort(ptr %array, i64 %count, i64 8, ptr @prints)
  call void @qsort(ptr %array, i64 %count, i64 8, ptr @recurses)
  ret void
}

; CHECK-LABEL: define {{.*}} @pure.checked(
; CHECK: @__omp_gpu_check_comparator_read(ptr %0, ptr %0, ptr %1, ptr %3)
; CHECK-NEXT: load ptr, ptr %0
; CHECK: @__omp_gpu_check_comparator_read(ptr %1, ptr %0, ptr %1, ptr %3)
; CHECK-NEXT: @strcmp(
