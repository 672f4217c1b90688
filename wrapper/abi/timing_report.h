// Codes for the spans and the termination in a timing report, with the JSON values that represent them. The values
// are part of the report's format, so producers and consumers take them from here and never reword them.
#pragma once

#define RUN_PHASES(F)                                                                                        \
  F(PROCESS_START, "process start")                                                                          \
  F(CONTEXT_WAIT, "wait for a context")                                                                      \
  F(RUNTIME_START, "runtime start")                                                                          \
  F(DEVICE_CONTEXT, "device context")                                                                        \
  F(IMAGE_LOAD, "image load")                                                                                \
  F(ARGUMENTS, "arguments")                                                                                  \
  F(LAUNCH, "launch")                                                                                        \
  F(CONSTRUCTORS, "constructors")                                                                            \
  F(MAIN, "main")                                                                                            \
  F(EXIT, "exit")                                                                                            \
  F(INSTANCES, "instances")                                                                                  \
  F(HOST_CALLS, "host calls")

// The name of a build phase is this prefix and the name of the stage.
#define BUILD_PHASE_PREFIX "compile: "

// The spans that libomptarget reports through OMPT.
#define OFFLOAD_EVENTS(F)                                                                                    \
  F(DEVICE_INITIALIZATION, "initialise the device")                                                          \
  F(IMAGE_LOAD, "load the image")                                                                            \
  F(DATA_TRANSFER, "copy the arguments")                                                                     \
  F(TARGET_REGION, "target region")                                                                          \
  F(KERNEL_SUBMISSION, "submit the kernel")

// The key of the sites that reverse offload ran on the host. Only a program that has sites has this key.
#define OFFLOAD_REPORT_KEY "reverse_offload"

// The values of the key "ending".
#define TERMINATION_EXIT "exit"
#define TERMINATION_FAULT "fault"
#define TERMINATION_TIMEOUT "time-out"

#define RUN_PHASE_CODE(code, name) RUN_PHASE_##code,
#define OFFLOAD_EVENT_CODE(code, name) OFFLOAD_EVENT_##code,
enum run_phase { RUN_PHASES(RUN_PHASE_CODE) RUN_PHASE_COUNT };
enum offload_event { OFFLOAD_EVENTS(OFFLOAD_EVENT_CODE) OFFLOAD_EVENT_COUNT };
#undef RUN_PHASE_CODE
#undef OFFLOAD_EVENT_CODE

#define SPAN_NAME(code, name) name,
static const char *const run_phase_names[] = {RUN_PHASES(SPAN_NAME)};
static const char *const offload_event_names[] = {OFFLOAD_EVENTS(SPAN_NAME)};
#undef SPAN_NAME
