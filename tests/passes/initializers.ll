; RUN: %pass=omp-gpu-initializers %s | FileCheck %s
; Only what PTX cannot express is stored at start-up.
; CHECK: @first = constant ptr @second
; CHECK: @second = global ptr null
; CHECK: @odd = global <{ i8, ptr }> <{ i8 1, ptr null }>
@first = constant ptr @second
@second = constant ptr @first
@odd = global <{ i8, ptr }> <{ i8 1, ptr @first }>

; CHECK: define void @__omp_gpu_relocate_globals()
; CHECK-NEXT: store ptr @first, ptr @second
; CHECK-NEXT: store ptr @first, ptr getelementptr (i8, ptr @odd, i64 1), align 1
