; RUN: %pass=omp-gpu-facets %s | FileCheck %s
; A facet is installed only if other code refers to its `id`.
@used_id = global i64 0
@unused_id = global i64 0
declare i64 @_ZNSt3__16locale2id5__getEv(ptr)

; CHECK-LABEL: installI4UsedE
; CHECK-NEXT: call i64
define void @_ZNSt3__16locale5__imp7installI4UsedEEvPT_(ptr %locale, ptr %facet) {
  call i64 @_ZNSt3__16locale2id5__getEv(ptr @used_id)
  ret void
}

; CHECK-LABEL: installI6UnusedE
; CHECK-NEXT: ret void
define void @_ZNSt3__16locale5__imp7installI6UnusedEEvPT_(ptr %locale, ptr %facet) {
  call i64 @_ZNSt3__16locale2id5__getEv(ptr @unused_id)
  ret void
}

define ptr @look_up() {
  ret ptr @used_id
}
