; RUN: %pass=omp-gpu-scanning %s | FileCheck %s
; A format of common conversions is expanded, with the original call as its fallback. Any other is unchanged.
@simple_format = constant [10 x i8] c"%*d,%9lf \00"
@hexadecimal_format = constant [3 x i8] c"%x\00"
declare i32 @fscanf(ptr, ptr, ...)

; CHECK-LABEL: @read_simple(
; CHECK: @__omp_gpu_scan_begin_stream(ptr [[STATE:%.*]], ptr %stream)
; CHECK: @__omp_gpu_scan_integer(ptr [[STATE]], i64 -1)
; CHECK-NEXT: @__omp_gpu_scan_literal(ptr [[STATE]], i32 44)
; CHECK: [[VALUE:%.*]] = call i64 @__omp_gpu_scan_float(ptr [[STATE]], i64 9, i64 8)
; CHECK: @__omp_gpu_scan_store_number(ptr [[STATE]], i32 0, ptr %value, i64 [[VALUE]], i64 8)
; CHECK-NEXT: @__omp_gpu_scan_finish(
; CHECK: @fscanf(ptr %stream, ptr @simple_format, ptr %value)
; CHECK-NEXT: @__omp_gpu_scan_prefetch_input(ptr %stream)
define i32 @read_simple(ptr %stream, ptr %value) {
  %count = call i32 (ptr, ptr, ...) @fscanf(ptr %stream, ptr @simple_format, ptr %value)
  ret i32 %count
}

; CHECK-LABEL: @read_hexadecimal(
; CHECK-NEXT: @fscanf(
; CHECK-NEXT: ret
define i32 @read_hexadecimal(ptr %stream, ptr %value) {
  %count = call i32 (ptr, ptr, ...) @fscanf(ptr %stream, ptr @hexadecimal_format, ptr %value)
  ret i32 %count
}
