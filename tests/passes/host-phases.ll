; RUN: %pass=omp-gpu-symbol-table,omp-gpu-host-phases,globaldce,verify %s | FileCheck %s --implicit-check-not=@barrier
@variable = internal global i32 0
@constants = internal constant [2 x i32] [i32 1, i32 2]
@__omp_gpu_host_thread_state = internal thread_local global i64 0
@__omp_gpu_host_block_state = internal thread_local global i64 0
declare void @barrier()

; The launcher gets each symbol's size, and the host's version of each function whose address is taken.
; CHECK: @shared_symbols = {{.*}} { ptr null, i64 4 }, { ptr, i64 } { ptr null, i64 8 }, { ptr, i64 } { ptr @callback, i64 0 }]

define internal void @callback() {
  ret void
}

; An address is the device's, but a load of a constant reads the host's copy.
; CHECK-LABEL: define i32 @__omp_gpu_phase.0(
; CHECK-DAG: [[FUNCTION:%.*]] = load ptr, ptr getelementptr (i8, ptr @device_addresses, i64 32)
; CHECK-DAG: [[VARIABLE:%.*]] = load ptr, ptr getelementptr (i8, ptr @device_addresses, i64 16)
; CHECK: store ptr [[FUNCTION]], ptr [[VARIABLE]]
; CHECK: [[CONSTANT:%.*]] = getelementptr i8, ptr @constants,
; CHECK-NEXT: load i32, ptr [[CONSTANT]]
define i32 @__omp_gpu_phase.0() {
  store ptr @callback, ptr @variable
  %value = load i32, ptr getelementptr (i8, ptr @constants, i64 4)
  ret i32 %value
}

; The host lacks a function that this phase calls, so it is deleted.
; CHECK-NOT: @__omp_gpu_phase.1
define i32 @__omp_gpu_phase.1() {
  call void @barrier()
  ret i32 0
}

; CHECK-LABEL: define i32 @omp_gpu_run_phase(
; CHECK-NEXT: switch
; CHECK-NEXT: i32 0, label
; CHECK-NEXT: ]
!omp_gpu.tables.offload\20sites = !{!0, !0}
!0 = !{!"loop"}
