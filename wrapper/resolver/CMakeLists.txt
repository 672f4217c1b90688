add_executable(omp-gpu-resolve assembled_data.c definitions.c exit_handlers.c load.c main.c object_table.c stub.c symbols.c wrap.c)
target_link_libraries(omp-gpu-resolve PRIVATE module tools)
set_target_properties(omp-gpu-resolve PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${OMP_GPU_LIB_DIR}")
