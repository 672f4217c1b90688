#include "wrapper/launcher/local_rank.h"

#include "wrapper/common/cuda.h"
#include "wrapper/launcher/log.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns zero if no variable has a rank. Slurm's is last, because an mpiexec within a job passes on its own.
static int get_local_rank(void) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                          "MV2_COMM_WORLD_LOCAL_RANK",  "PALS_LOCAL_RANKID",
                                          "FLUX_TASK_LOCAL_ID",         "SLURM_LOCALID"};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
    const char *value = getenv(variables[i]);
    char *end;
    long rank = value ? strtol(value, &end, 10) : -1;
    if (rank >= 0 && rank <= INT_MAX && end != value && !*end) return (int)rank;
  }
  return 0;
}

// The driver reads CUDA_VISIBLE_DEVICES once, and this process will restrict it to one GPU, so a child counts them.
// Returns zero on failure.
static int count_gpus(void) {
  int descriptors[2], count = 0;
  if (pipe(descriptors)) return 0;
  pid_t child = fork();
  if (!child) {
    count = initialize_cuda(&(const char *){}, &(bool){});
    _exit(write(descriptors[1], &count, sizeof count) < 0);
  }
  close(descriptors[1]);
  if (read(descriptors[0], &count, sizeof count) != sizeof count) count = 0;
  close(descriptors[0]);
  if (child > 0) waitpid(child, nullptr, 0);
  return count;
}

int choose_gpu_by_local_rank(int default_choice) {
  int rank = get_local_rank(), gpu_count = rank ? count_gpus() : 0;
  if (!gpu_count) return default_choice;
  // With srun --gpus-per-task, each rank sees only its own GPU.
  if (rank == gpu_count && !getenv("CUDA_VISIBLE_DEVICES"))
    log_message(
        "this node has more ranks than its %d GPUs; ranks that share a GPU run in turn, which is slow",
        gpu_count);
  return rank % gpu_count;
}
