// Alternating-direction implicit steps on a three-dimensional grid with several components per point. One parallel
// region calls functions with orphaned worksharing loops, whose directives are on the short outermost loop.
#include "harness.h"

enum { SIDE_LENGTH = 96, COMPONENT_COUNT = 4, STEP_COUNT = 5 };
typedef double Field[SIDE_LENGTH][SIDE_LENGTH][SIDE_LENGTH][COMPONENT_COUNT];
static Field solution, residual;
static const double coupling = 0.2;

static void compute_residual(void) {
#pragma omp for
  for (int i = 1; i < SIDE_LENGTH - 1; i++)
    for (int j = 1; j < SIDE_LENGTH - 1; j++)
      for (int k = 1; k < SIDE_LENGTH - 1; k++)
        for (int c = 0; c < COMPONENT_COUNT; c++)
          residual[i][j][k][c] =
              coupling * (solution[i - 1][j][k][c] + solution[i + 1][j][k][c] + solution[i][j - 1][k][c] +
                          solution[i][j + 1][k][c] + solution[i][j][k - 1][c] + solution[i][j][k + 1][c] -
                          6 * solution[i][j][k][c]);
}

// Solves a tridiagonal system in place, for the points of one grid line. `stride` is in doubles.
static void solve_line(double *line, int stride) {
  double pivots[SIDE_LENGTH];
  pivots[0] = 0;
  for (int point = 1; point < SIDE_LENGTH - 1; point++) {
    pivots[point] = 1 / (1 + 2 * coupling - coupling * coupling * pivots[point - 1]);
    for (int c = 0; c < COMPONENT_COUNT; c++)
      line[point * stride + c] =
          (line[point * stride + c] + coupling * line[(point - 1) * stride + c]) * pivots[point];
  }
  for (int point = SIDE_LENGTH - 2; point > 0; point--)
    for (int c = 0; c < COMPONENT_COUNT; c++)
      line[point * stride + c] += coupling * pivots[point] * line[(point + 1) * stride + c];
}

static void solve_lines(void) {
#pragma omp for
  for (int j = 1; j < SIDE_LENGTH - 1; j++)
    for (int k = 1; k < SIDE_LENGTH - 1; k++)
      solve_line(residual[0][j][k], SIDE_LENGTH * SIDE_LENGTH * COMPONENT_COUNT);
#pragma omp for schedule(static) nowait
  for (int i = 1; i < SIDE_LENGTH - 1; i++)
    for (int k = 1; k < SIDE_LENGTH - 1; k++) solve_line(residual[i][0][k], SIDE_LENGTH * COMPONENT_COUNT);
#pragma omp for schedule(static)
  for (int i = 1; i < SIDE_LENGTH - 1; i++)
    for (int j = 1; j < SIDE_LENGTH - 1; j++) solve_line(residual[i][j][0], COMPONENT_COUNT);
}

static void update_solution(void) {
#pragma omp for
  for (int i = 1; i < SIDE_LENGTH - 1; i++)
    for (int j = 1; j < SIDE_LENGTH - 1; j++)
      for (int k = 1; k < SIDE_LENGTH - 1; k++)
        for (int c = 0; c < COMPONENT_COUNT; c++) solution[i][j][k][c] += residual[i][j][k][c];
}

static void run_steps(void) {
#pragma omp parallel
  for (int step = 0; step < STEP_COUNT; step++) {
    compute_residual();
    solve_lines();
    update_solution();
  }
}

int main(void) {
  double seconds, *values = (double *)solution;
  int value_count = sizeof solution / sizeof *values;
#pragma omp parallel for
  for (int i = 0; i < value_count; i++) values[i] = hash_integer(i) % 1000;
  MEASURE_SECONDS(seconds, 2, run_steps());
  print_result("line_solver", SIDE_LENGTH, seconds, values, value_count);
  return 0;
}
