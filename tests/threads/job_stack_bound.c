// RUN: %enter_empty_directory && omp-gpu-cc -O2 -fopenmp -save-temps %s -o program && ./program
// RUN: FileCheck %s <program.ll
// RUN: omp-gpu-run --backtrace -fopenmp %s
// A job's stack size stays bounded in a program with a signal handler and a memory mapping, although
// the job's run-time checks make host calls.
// CHECK: call {{.*}}acquire_loop_lanes({{.*}}, i64 noundef 0)
#include <signal.h>
#include <sys/mman.h>

static void handle_signal(int signal) { (void)signal; }

int main(int argc, char **argv) {
  (void)argv;
  signal(SIGINT, handle_signal);
  int *values = mmap(0, 4096 * sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#pragma omp parallel for
  for (int index = 0; index < 4096; index++) values[index] = index / argc;
  return values[4095] != 4095;
}
