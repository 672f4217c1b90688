; RUN: %pass=omp-gpu-user-contexts %s | FileCheck %s
; swapcontext switches only after the first return of a setjmp on the old context.
declare i32 @swapcontext(ptr, ptr)

; CHECK: %[[BUFFER:.*]] = call ptr @__omp_gpu_get_context_buffer(ptr %old)
; CHECK-NEXT: %[[RESULT:.*]] = call i32 @_setjmp(ptr %[[BUFFER]])
; CHECK-NEXT: icmp eq i32 %[[RESULT]], 0
; CHECK: ret i32 0
; CHECK: call void @__omp_gpu_swap_context(ptr %old, ptr %new)
define i32 @f(ptr %old, ptr %new) {
  %result = call i32 @swapcontext(ptr %old, ptr %new)
  ret i32 %result
}
