; RUN: %pass=omp-gpu-wrappers %s | FileCheck %s
; A small C++ function is inlined. A C function is not, and the caller is not simplified.
define linkonce_odr ptr @_Z7get_endPi(ptr %pointer) {
  %slot = alloca ptr
  store ptr %pointer, ptr %slot
  %copy = load ptr, ptr %slot
  %end = getelementptr i32, ptr %copy, i64 1
  ret ptr %end
}

define void @c_function() {
  ret void
}

; CHECK-LABEL: define ptr @caller(
; CHECK-NEXT: %unused = alloca i32
; CHECK-NEXT: call void @c_function()
; CHECK-NEXT: getelementptr i32, ptr %pointer, i64 1
define ptr @caller(ptr %pointer) {
  %unused = alloca i32
  call void @c_function()
  %end = call ptr @_Z7get_endPi(ptr %pointer)
  ret ptr %end
}
