// The smallest program: ./omp-gpu-run examples/hello.c -- Ada
#include <stdio.h>

int main(int count, char **arguments) {
  printf("Hello, %s!\n", count > 1 ? arguments[1] : "world");
  return 0;
}
