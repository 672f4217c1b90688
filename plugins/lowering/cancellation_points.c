// Makes the calls of POSIX's cancellation points act on a request, in a program that can call pthread_cancel. See
// wrapper/runtime/threads/cancellation.c.
#include "plugins/support/ir.h"

enum point_kind {
  POINT_BLOCKING,       // A request interrupts it.
  POINT_STANDARD_INPUT, // The same, and it locks stdin,
  POINT_FIRST_STREAM,   // or the stream in its first argument,
  POINT_LAST_STREAM,    // or in its last argument.
  POINT_CONDITION,      // A request makes it return, with the mutex locked.
  POINT_FLUSH,          // It is tested on entry only.
  POINT_OUTPUT,
  POINT_SETTING, // It may make a pending request due.
  POINT_KIND_COUNT
};

// The names without the decoration that glibc's headers add.
static const char *const point_patterns[] = {
    [POINT_BLOCKING] =
        ("accept4?|connect|creat|open|openat|close|p?(read|write)v?|recv(from|msg)?|send(to|msg)?|p?poll|p?select|"
         "epoll_p?wait|(clock_)?nanosleep|u?sleep|thrd_sleep|pause|sig(suspend|wait|waitinfo|timedwait)|"
         "wait(pid|id|3|4)?|system|f(data)?sync|msync|tcdrain|lockf|msg(rcv|snd)|mq_(timed)?(receive|send)|aio_suspend|"
         "sem_(timed|clock)?wait|pthread_(timed|clock)?join(_np)?|thrd_join"),
    [POINT_STANDARD_INPUT] = "getw?char|v?w?scanf",
    [POINT_FIRST_STREAM] = "f?getw?c|v?fw?scanf",
    [POINT_LAST_STREAM] = "fgetw?s|fread|getline|getdelim",
    [POINT_CONDITION] = "pthread_cond_(timed|clock)?wait|cnd_(timed)?wait",
    [POINT_FLUSH] = "fflush|perror|v?dprintf",
    [POINT_OUTPUT] = "v?f?printf|f?puts|f?putc|putchar|fwrite",
    [POINT_SETTING] = "pthread_setcancel(state|type)|__pthread_unregister_cancel_restore",
};

static Value build_locked_stream(struct pass_context *pass, Value call, enum point_kind kind) {
  if (kind == POINT_STANDARD_INPUT) return CALL_RUNTIME(pass, get_standard_input);
  unsigned argument_count = LLVMGetNumArgOperands(call);
  return kind == POINT_BLOCKING || !argument_count
             ? LLVMConstNull(pass->pointer_type)
             : LLVMGetOperand(call, kind == POINT_FIRST_STREAM ? 0 : argument_count - 1);
}

static void add_tests(struct pass_context *pass, Value call, enum point_kind kind) {
  position_before(pass, call);
  if (kind <= POINT_LAST_STREAM) {
    Value stream = build_locked_stream(pass, call, kind),
          was_in_point = CALL_RUNTIME(pass, begin_cancellation_point, stream);
    position_after(pass, call);
    CALL_RUNTIME(pass, end_cancellation_point, was_in_point);
    return;
  }
  if (kind == POINT_CONDITION || kind == POINT_SETTING) position_after(pass, call);
  if (kind == POINT_SETTING)
    CALL_RUNTIME(pass, apply_cancellation_settings);
  else if (kind == POINT_OUTPUT)
    CALL_RUNTIME(pass, unwind_if_output_cancelled);
  else
    CALL_RUNTIME(pass, unwind_if_cancelled);
}

void add_cancellation_points(struct pass_context *pass) {
  Value cancel = LLVMGetNamedFunction(pass->module, "pthread_cancel");
  if (!cancel || !LLVMIsDeclaration(cancel)) return;
  Value test = declare_library_function(pass, "pthread_testcancel",
                                        LLVMFunctionType(pass->void_type, nullptr, 0, false));
  set_name(test, RUNTIME_SYMBOL(unwind_if_cancelled));
  for (enum point_kind kind = 0; kind < POINT_KIND_COUNT; kind++) {
    g_autofree char *pattern =
        g_strdup_printf("^(__isoc\\d\\d_|__|_IO_)?(%s)(64)?(_unlocked)?(_chk|_2)?$", point_patterns[kind]);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, nullptr);
    FOR_EACH_FUNCTION (function, pass->module) {
      if (!LLVMIsDeclaration(function) || !g_regex_match(regex, get_name(function), 0, nullptr)) continue;
      FOR_EACH_ITEM (call, list_calls_to(function)) add_tests(pass, call, kind);
    }
  }
}
