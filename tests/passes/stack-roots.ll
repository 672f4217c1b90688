; RUN: %pass=omp-gpu-user-contexts %s | FileCheck %s
; If a program only saves contexts, each function that can reach getcontext keeps its pointers in an escaping array.
declare i32 @getcontext(ptr)

define void @collect() {
  call i32 @getcontext(ptr null)
  ret void
}

; CHECK-LABEL: define ptr @caller(
; CHECK: alloca [3 x ptr]
; CHECK: store volatile ptr %list
; CHECK-NEXT: %next = load ptr
; CHECK: store volatile ptr %next
; CHECK-NEXT: call void @collect()
define ptr @caller(ptr %list) {
  %next = load ptr, ptr %list
  call void @collect()
  ret ptr %next
}

; CHECK-LABEL: define ptr @unrelated(
; CHECK-NEXT: ret ptr %list
define ptr @unrelated(ptr %list) {
  ret ptr %list
}
