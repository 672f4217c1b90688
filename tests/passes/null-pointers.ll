; RUN: %pass=omp-gpu-null-pointers,infer-address-spaces %s | FileCheck %s
; A pointer that is null or in shared memory stays a generic pointer.
target triple = "nvptx64-nvidia-cuda"

@block = addrspace(3) global i64 undef

; CHECK-LABEL: define ptr @find_block(
; CHECK: [[NULL:%.*]] = call ptr asm "mov.b64 $0, 0;"
; CHECK: select i1 %is_found, ptr addrspacecast (ptr addrspace(3) @block to ptr), ptr [[NULL]]
define ptr @find_block(i1 %is_found) {
  %result = select i1 %is_found, ptr addrspacecast (ptr addrspace(3) @block to ptr), ptr null
  ret ptr %result
}

; CHECK-LABEL: define ptr @find_object(
; CHECK-NEXT: select i1 %is_found, ptr %object, ptr null
define ptr @find_object(i1 %is_found, ptr %object) {
  %result = select i1 %is_found, ptr %object, ptr null
  ret ptr %result
}
