// The choice of a GPU for a process that mpiexec or srun has started.
#pragma once

// Returns the index of the GPU for the process's rank within its node, or `default_choice` if it has none. Must be
// called before the driver is initialized.
int choose_gpu_by_local_rank(int default_choice);
