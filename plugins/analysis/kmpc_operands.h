// Operand indices in Clang's calls of the OpenMP runtime. This header is valid C and C++.
#pragma once

// __kmpc_fork_call and __kmpc_fork_teams take a location, a count, the outlined region and then the captured values.
static constexpr unsigned FORK_REGION_OPERAND = 2, FORK_FIRST_CAPTURE_OPERAND = 3;
// The outlined region takes pointers to two thread IDs before the captured values.
static constexpr unsigned REGION_FIRST_CAPTURE_PARAMETER = 2;
// A captured value's operand index minus its parameter index.
static constexpr unsigned FORK_CAPTURE_OFFSET = FORK_FIRST_CAPTURE_OPERAND - REGION_FIRST_CAPTURE_PARAMETER;

// Of __kmpc_for_static_init and __kmpc_dispatch_init.
static constexpr unsigned LOOP_SCHEDULE_OPERAND = 2;
// The last-iteration flag, the lower bound, the upper bound and the stride, of __kmpc_for_static_init and __kmpc_dispatch_next.
static constexpr unsigned STATIC_BOUNDS_OPERAND = 3, DISPATCH_BOUNDS_OPERAND = 2, BOUND_OPERAND_COUNT = 4;

// The addresses of the private copies, of __kmpc_reduce.
static constexpr unsigned REDUCTION_LIST_OPERAND = 4;

// __kmpc_omp_task_alloc, and __kmpc_omp_task.
enum { TASK_FLAGS_OPERAND = 2, TASK_SIZE_OPERAND, TASK_SHAREDS_SIZE_OPERAND, TASK_ROUTINE_OPERAND };
enum { TASK_OPERAND = 2 };
