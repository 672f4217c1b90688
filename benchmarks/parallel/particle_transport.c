// Monte Carlo transport through a slab. Each thread has a threadprivate generator and its own tallies, which it
// merges in a critical section. Each particle seeds the generator, so the result does not depend on the team.
#include "harness.h"

#include <math.h>

enum { PARTICLE_COUNT = 1 << 21, LAYER_COUNT = 16 };
static double absorptions[LAYER_COUNT];
static unsigned long generator_state;
#pragma omp threadprivate(generator_state)

// Returns a number in (0, 1).
static double generate_uniform(void) {
  generator_state = generator_state * 6364136223846793005 + 1442695040888963407;
  return ((double)(generator_state >> 40) + 0.5) / (1 << 24);
}

// Returns the layer that absorbs the particle, or -1 if it leaves the slab.
static int track_particle(void) {
  double depth = 0, direction = 1;
  do {
    depth -= direction * log(generate_uniform());
    if (depth < 0 || depth >= LAYER_COUNT) return -1;
    direction = 2 * generate_uniform() - 1;
  } while (generate_uniform() > 0.1);
  return (int)depth;
}

static void simulate_particles(void) {
#pragma omp parallel
  {
    int tallies[LAYER_COUNT] = {0};
#pragma omp for schedule(dynamic, 1000) nowait
    for (int particle = 0; particle < PARTICLE_COUNT; particle++) {
      generator_state = hash_integer(particle);
      int layer = track_particle();
      if (layer >= 0) tallies[layer]++;
    }
#pragma omp critical
    for (int layer = 0; layer < LAYER_COUNT; layer++)
      absorptions[layer] += (double)tallies[layer] * (layer + 1);
  }
}

int main(void) {
  double seconds;
  MEASURE_SECONDS(seconds, 2, simulate_particles());
  print_result("particle_transport", PARTICLE_COUNT, seconds, absorptions, LAYER_COUNT);
  return 0;
}
