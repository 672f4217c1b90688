execute_process(COMMAND "${CMAKE_C_COMPILER}" --rtlib=compiler-rt -print-libgcc-file-name
  OUTPUT_VARIABLE host_builtins OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
if(NOT EXISTS "${host_builtins}")
  message(FATAL_ERROR "Clang's compiler-rt is missing: ${host_builtins}")
endif()

# What omp-gpu-link, make-library and omp-gpu-resolve share.
file(GLOB shared_sources CONFIGURE_DEPENDS support/*.c targets/*.c)
add_library(module STATIC ${shared_sources} retarget.c)
target_link_libraries(module PUBLIC passes tools)
target_compile_definitions(module PRIVATE HOST_BUILTINS="${host_builtins}")

add_executable(omp-gpu-link backend.c counters.c cxx_library.c executable.c image_metadata.c library.c main.c native.c
  partitions.c pipeline.c polly_isolation.c reverse_offload.c x86_library.c)
target_link_libraries(omp-gpu-link PRIVATE module tools "${JANSSON_LIBRARY}")
set_target_properties(omp-gpu-link PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${OMP_GPU_LIB_DIR}")

add_executable(make-library make_library.c)
target_link_libraries(make-library PRIVATE module tools)
set_target_properties(make-library PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
