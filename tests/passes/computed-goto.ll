; RUN: %pass=omp-gpu-computed-goto %s | FileCheck %s
; Labels become numbers.
; CHECK: @labels = constant [2 x ptr] [ptr inttoptr (i64 1 to ptr), ptr inttoptr (i64 2 to ptr)]
@labels = constant [2 x ptr] [ptr blockaddress(@f, %first), ptr blockaddress(@f, %second)]

; CHECK: switch i32
; CHECK-NEXT: i32 1, label %first
; CHECK-NEXT: i32 2, label %second
define i32 @f(ptr %label) {
  indirectbr ptr %label, [label %first, label %second]
first:
  ret i32 1
second:
  ret i32 2
}
