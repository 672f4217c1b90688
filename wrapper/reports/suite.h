// Reports on a suite's result, whose JSON schema is in docs/suites.md.
#pragma once

#include "wrapper/reports/results.h"

// The verdict of a test without a result, because the run was interrupted or the test's shard was lost.
#define VERDICT_NOT_RUN "not run"
// The values of a test's "verdict", which testsuite-config/omp_gpu_lit/verdicts.py assigns. Failures come last.
#define VERDICTS                                                                                             \
  "pass", "built", "unsupported", "fails natively too", "wrong output", "device fault", "time-out",          \
      "compiler failure", VERDICT_NOT_RUN

bool is_failure(const json_t *test);

// `baseline` is a result to compare with, or null.
void print_suite_report(const json_t *result, const json_t *baseline);
void write_suite_page(const json_t *result, const json_t *baseline, const char *path);
void write_junit(const json_t *result, const char *path);
