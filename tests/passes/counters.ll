; RUN: %pass=omp-gpu-counters %s | FileCheck %s

@first = private global [2 x i64] zeroinitializer, section "__llvm_prf_cnts", align 8
@second = private global [1 x i64] zeroinitializer, section "__llvm_prf_cnts", align 8

; CHECK: call void @__omp_gpu_send_counters(ptr {{.*}}, ptr @omp_gpu_counters, i64 {{24|32}})
; CHECK-NEXT: call void @__omp_gpu_write_counters()
define void @__omp_gpu_run_destructors() {
  ret void
}
