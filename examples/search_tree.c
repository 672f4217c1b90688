// Builds a binary search tree, and searches it in parallel. The setup has three loops: an affine
// generator, a floating-point recurrence, and insertions that follow pointers.
//   ./omp-gpu-run --compare -fopenmp examples/search_tree.c -- 100000
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUERIES_PER_NODE = 64 };

struct node {
  uint32_t key;
  double weight, smoothed_weight;
  struct node *children[2];
};

static void generate_nodes(struct node *nodes, long count) {
  uint64_t state = 1;
  for (long index = 0; index < count; index++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    nodes[index] = (struct node){.key = state >> 32, .weight = (double)(state >> 56)};
  }
}

static void smooth_weights(struct node *nodes, long count) {
  double average = 0;
  for (long index = 0; index < count; index++)
    nodes[index].smoothed_weight = average = 0.75 * average + 0.25 * nodes[index].weight;
}

static void insert_nodes(struct node *nodes, long count) {
  for (long index = 1; index < count; index++) {
    struct node *parent = nodes;
    while (parent->children[nodes[index].key > parent->key])
      parent = parent->children[nodes[index].key > parent->key];
    parent->children[nodes[index].key > parent->key] = &nodes[index];
  }
}

// Returns the last node on the search path for `key`.
static const struct node *find_node(const struct node *node, uint32_t key) {
  while (node->children[key > node->key]) node = node->children[key > node->key];
  return node;
}

int main(int argc, char **argv) {
  long count = argc > 1 ? strtol(argv[1], NULL, 10) : 5000;
  if (count < 1 || count > 100000000) return fputs("the size must be from 1 to 100000000\n", stderr), 2;
  struct node *nodes = malloc(count * sizeof *nodes);
  if (!nodes) return perror("search_tree"), 1;
  generate_nodes(nodes, count);
  smooth_weights(nodes, count);
  insert_nodes(nodes, count);
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (long query = 0; query < count * QUERIES_PER_NODE; query++)
    sum += (long)find_node(nodes, (uint32_t)query * 2654435761u)->smoothed_weight;
  printf("mean weight %.3f\n", (double)sum / (double)(count * QUERIES_PER_NODE));
  free(nodes);
}
