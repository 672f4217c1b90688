; RUN: %pass=omp-gpu-unread-variables %s | FileCheck %s
@call_count = internal global i32 0
@result = internal global i32 0
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)

; CHECK-LABEL: define i32 @count_call(
; CHECK-NEXT: %previous = load i32, ptr @result
; CHECK-NEXT: store i32 %value, ptr @result
; CHECK-NEXT: ret i32 %previous
define i32 @count_call(i32 %value) {
  %count = load i32, ptr @call_count
  %next = add i32 %count, 1
  store i32 %next, ptr @call_count
  %previous = load i32, ptr @result
  store i32 %value, ptr @result
  ret i32 %previous
}

define void @fork_team(ptr %region) {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr %region)
  ret void
}
