; RUN: %pass=omp-gpu-access-checks %s | FileCheck %s
@table = constant [4 x i32] zeroinitializer

; An access at a constant offset within its variable needs no check.
; CHECK-LABEL: define i32 @access_variables
; CHECK-NOT: call
; CHECK: ret i32
define i32 @access_variables() {
  %local = alloca i32
  store i32 0, ptr %local
  %value = load i32, ptr getelementptr (i8, ptr @table, i64 12)
  ret i32 %value
}

; Any other is compared with the bounds of the stack and the heap, which are read again after the runtime's check.
; CHECK-LABEL: define void @access_pointer
; CHECK: [[START:%.*]] = call i64 @__omp_gpu_access_get_start()
; CHECK: [[ADDRESS:%.*]] = ptrtoint ptr %pointer to i64
; CHECK: sub i64 [[ADDRESS]], [[START]]
; CHECK: store i64 0, ptr %pointer
; CHECK: call void @__omp_gpu_access_check_call(
; CHECK: call void @__omp_gpu_access_check(i64 [[ADDRESS]], i64 8, i64 3, i32 1)
; CHECK-NEXT: call i64 @__omp_gpu_access_get_size()
define void @access_pointer(ptr %pointer) {
  store i64 0, ptr %pointer, align 4
  call void %pointer()
  ret void
}

; A variable index is compared with the variable's size, and a write to a constant is always checked.
; CHECK-LABEL: define void @access_table
; CHECK: icmp ugt i64 %{{.*}}, 12
; CHECK: call void @__omp_gpu_access_check(i64 %{{.*}}, i64 4, i64 3, i32 0)
; CHECK: call void @__omp_gpu_access_check({{.*}}@table{{.*}}, i64 4, i64 3, i32 1)
define void @access_table(i64 %index) {
  %element = getelementptr i32, ptr @table, i64 %index
  %value = load i32, ptr %element
  store i32 %value, ptr @table
  ret void
}
