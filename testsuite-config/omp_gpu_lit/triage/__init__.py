"""omp-gpu-suite --reduce: finds the stage that causes each failure, and writes a small reproducer."""
