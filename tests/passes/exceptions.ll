; RUN: %pass=omp-gpu-exceptions %s | FileCheck %s --implicit-check-not=invoke --implicit-check-not=landingpad
@omp_gpu.cxx.pending_exception = thread_local global ptr null
@omp_gpu.cxx.innermost_frame = thread_local global ptr null
@type = constant i8 0
; CHECK: [[CLAUSES:@.*]] = private constant {{.*}} [{ ptr, i32 } { ptr @type, i32 1 }, { ptr, i32 } zeroinitializer]
declare void @omp_gpu.cxx.start_unwinding(ptr) noreturn
declare i32 @omp_gpu.cxx.select_handler(ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare i32 @__gxx_personality_v0(...)
declare void @release()

; CHECK-LABEL: define ptr @throw(
; CHECK: [[PENDING:%.*]] = call {{.*}}(ptr @omp_gpu.cxx.pending_exception)
; CHECK-NEXT: store ptr %exception, ptr [[PENDING]]
; CHECK: ret ptr null
define nonnull ptr @throw(ptr %exception) {
  call void @omp_gpu.cxx.start_unwinding(ptr %exception)
  unreachable
}

; No handler can be active, so a throw never returns here.
; CHECK-LABEL: define void @cleanup_only(
; CHECK-NOT: pending_exception
; CHECK-NOT: @release
define void @cleanup_only() personality ptr @__gxx_personality_v0 {
  invoke ptr @throw(ptr null) to label %done unwind label %cleanup
cleanup:
  %pair = landingpad { ptr, i32 } cleanup
  call void @release()
  resume { ptr, i32 } %pair
done:
  ret void
}

; CHECK-LABEL: define void @catch(
; CHECK: store ptr [[CLAUSES]]
; CHECK-NEXT: store ptr %try_frame
; CHECK-NEXT: call ptr @throw(
; CHECK: br i1 %{{.*}}, label %handler, label %done
; CHECK: call i32 @omp_gpu.cxx.select_handler(ptr [[EXCEPTION:%.*]], ptr [[CLAUSES]])
; CHECK-NEXT: call ptr @__cxa_begin_catch(ptr [[EXCEPTION]])
define void @catch() personality ptr @__gxx_personality_v0 {
  invoke ptr @throw(ptr null) to label %done unwind label %handler
handler:
  %pair = landingpad { ptr, i32 } catch ptr @type
  %exception = extractvalue { ptr, i32 } %pair, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  br label %done
done:
  ret void
}
