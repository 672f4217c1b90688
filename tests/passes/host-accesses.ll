; RUN: %pass=omp-gpu-host-accesses,verify %s | FileCheck %s
@host_copy = constant i32 0

; The mask keeps the address's two low bits, so that a misaligned access faults.
; CHECK-LABEL: define i32 @aligned_load(
; CHECK: and i64 {{.*}}, -65533
; CHECK: [[ADDRESS:%.*]] = getelementptr {{.*}}, i64 -1
; CHECK-NEXT: load i32, ptr [[ADDRESS]]
; CHECK: call preserve_allcc i64 @omp_gpu_host_translate_address.wrapper(i64 {{.*}}, i64 4, i32 0)
define i32 @aligned_load(ptr %pointer) {
  %value = load i32, ptr %pointer, align 4
  ret i32 %value
}

; CHECK-LABEL: define void @unaligned_store(
; CHECK: icmp ugt i64 {{.*}}, 65536
; CHECK: @omp_gpu_host_translate_address.wrapper(i64 {{.*}}, i64 8, i32 1)
; CHECK: @omp_gpu_host_commit_store.wrapper()
define void @unaligned_store(ptr %pointer) {
  store i64 0, ptr %pointer, align 1
  ret void
}

; CHECK-LABEL: define void @indirect_call(
; CHECK: [[TARGET:%.*]] = load ptr, ptr @last_target
; CHECK-NEXT: call void [[TARGET]]()
; CHECK: @omp_gpu_host_find_function.wrapper(
define void @indirect_call(ptr %function) {
  call void %function()
  ret void
}

; CHECK-LABEL: define void @host_memory(
; CHECK: %value = load i32, ptr @host_copy
; CHECK-NEXT: store i32 %value, ptr %local
define void @host_memory() {
  %local = alloca i32
  %value = load i32, ptr @host_copy
  store i32 %value, ptr %local
  ret void
}

; Two neighboring accesses share one lookup at the header, and a copy of the loop uses it. The indirect store may
; evict, so the header locks their block.
; CHECK-LABEL: define void @streams(
; CHECK: [[ELEMENT:%.*]] = load i64, ptr {{.*}} !omp_gpu.translated
; CHECK: [[ADDEND:%.*]] = sub i64 [[ELEMENT]], 1
; CHECK: store i64 {{.*}}, ptr @omp_gpu_host_locked_addresses
; CHECK: sub i64 65528,
; CHECK: udiv i64 {{.*}}, 4
; CHECK: add i64 {{.*}}, [[ADDEND]]
; CHECK: load i32, ptr {{.*}} !omp_gpu.translated
; CHECK: add i64 {{.*}}, [[ADDEND]]
; CHECK: load i32, ptr {{.*}} !omp_gpu.translated
; CHECK-NOT: store i32 {{.*}} !omp_gpu.translated
define void @streams(ptr %keys, ptr %counts) {
entry:
  br label %loop
loop:
  %pointer = phi ptr [%keys, %entry], [%next, %loop]
  %next = getelementptr i8, ptr %pointer, i64 4
  %key = load i32, ptr %pointer
  %value = load i32, ptr %next
  %address = getelementptr i32, ptr %counts, i32 %key
  store i32 %value, ptr %address
  %is_end = icmp eq i32 %key, 0
  br i1 %is_end, label %exit, label %loop
exit:
  ret void
}
