; RUN: %pass=omp-gpu-fixed-addresses %s | FileCheck %s --implicit-check-not=@entry --implicit-check-not=@zeroed
; Variables and function pointers become constants. The state of the context stays in the image.
; CHECK: @__omp_gpu_ring_cursor = internal global
; CHECK: @__omp_gpu_function_table = internal constant [2 x ptr] [ptr @callee, ptr null]
; CHECK: @initial_globals = internal constant [17 x i8] c"\00\00\00\00\00\1F\00\00\1C\00\01\00\00 \00\00\00"
@zeroed = internal global [2 x i32] zeroinitializer, align 8
@entry = internal global { ptr, ptr } { ptr @callee, ptr getelementptr (i8, ptr @zeroed, i64 12) }, align 8
@__omp_gpu_ring_cursor = internal global i64 0

define internal void @callee() {
  ret void
}

; CHECK: %pointer = load ptr, ptr inttoptr (i64 35184372154368 to ptr)
; CHECK: %[[INDEX:.*]] = call i64 @llvm.umin.i64(i64 %{{.*}}, i64 1)
; CHECK-NEXT: %[[ENTRY:.*]] = getelementptr ptr, ptr @__omp_gpu_function_table, i64 %[[INDEX]]
; CHECK-NEXT: %[[CALLEE:.*]] = load ptr, ptr %[[ENTRY]]
; CHECK-NEXT: call void %[[CALLEE]]()
define void @caller() {
  %pointer = load ptr, ptr @entry
  call void %pointer()
  ret void
}
