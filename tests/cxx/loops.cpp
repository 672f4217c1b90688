// The loops of C++ run on lanes, through containers, iterators and landing pads.
// RUN: omp-gpu-c++ -std=c++20 -O2 -fopenmp -Rpass=spread -fomp-gpu-force-lanes -save-temps %s -o %t 2>&1 | FileCheck %s
// RUN: %t | FileCheck %s --check-prefix=OUTPUT --match-full-lines
//
// No access of a `double` is expanded as misaligned, and each job has a bounded stack, although one can call exit or throw.
// RUN: not grep -E '(load|store) double.* align 1($|,)|acquire_loop_lanes.* -1\)' %t.ll
// RUN: expect-status 3 %t exit | grep -x 'static destructor'
// RUN: expect-status 134 %t throw '' 2>&1 | grep 'uncaught exception of type St12out_of_range'
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

static struct Logger {
  ~Logger() { puts("static destructor"); }
} logger;

class Matrix {
public:
  explicit Matrix(int order) : size(order), elements(order * order) {}
  double &operator()(int row, int column) { return elements[row * size + column]; }

private:
  int size;
  std::vector<double> elements;
};

int main(int argc, char **) try {
  int count = 299 + argc, bound = count + (argc == 3);
  std::vector<int> keys(count), histogram(4);
  // CHECK-DAG: iota.h:{{.*}} loop parallelized
  std::iota(keys.begin(), keys.end(), 1);
  // CHECK-DAG: loops.cpp:[[#@LINE+1]]:{{.*}} 'histogram' is updated atomically
  for (int key : keys) histogram[key & 3]++;
  // CHECK-DAG: partial_sum.h:{{.*}} prefix sum
  std::partial_sum(keys.begin(), keys.end(), keys.begin());
  Matrix matrix(count);
  // CHECK-DAG: loops.cpp:[[#@LINE+1]]:{{.*}} loop parallelized
  for (int row = 0; row < count; row++)
    for (int column = 0; column < count; column++) matrix(row, column) = row - column;

  long sum = 0;
  // CHECK-DAG: loops.cpp:[[#@LINE+1]]:{{.*}} 'sum' is reduced
#pragma omp parallel for reduction(+ : sum)
  for (int key : keys) sum += key;
  // CHECK-DAG: loops.cpp:[[#@LINE+1]]:{{.*}} loop parallelized
#pragma omp parallel for
  for (int i = 0; i < bound; i++) {
    if (argc == 2 && i > 200) exit(3);
    keys.at(i) = -i;
  }
  std::sort(keys.begin(), keys.end());
  // OUTPUT: 75 4545100 -298 7
  printf("%d %ld %d %g\n", histogram[1], sum, keys[1], matrix(9, 2));
} catch (const std::exception &) {
  return 1;
}
