add_library(driver OBJECT assembly.c build.c cache.c host_libraries.c input_files.c instrumentation.c invocation.c
  linker_options.c objects.c pool.c pool_queue.c pool_workers.c shared_libraries.c target.c symbol_wrapping.c x86_flags.c)
target_link_libraries(driver PUBLIC tools)
target_include_directories(driver SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")

add_executable(omp-gpu-cc cc.c)
add_executable(omp-gpu-c++ cc.c)
target_compile_definitions(omp-gpu-c++ PRIVATE IS_CXX_DRIVER)
add_executable(omp-gpu-run check.c ensemble.c profile.c run.c)
target_compile_definitions(omp-gpu-run PRIVATE LLVM_VERSION="${LLVM_PACKAGE_VERSION}")
add_executable(omp-gpu-suite suite.c supervisor.c work_directory.c)
add_executable(omp-gpu-bench bench.c bench_build.c bench_run.c)
foreach(command omp-gpu-cc omp-gpu-c++ omp-gpu-run omp-gpu-suite omp-gpu-bench)
  target_link_libraries(${command} PRIVATE driver tools reports)
endforeach()

# CMake searches the compiler's directory for these names. An older llvm-ar in PATH could not read the bitcode.
foreach(tool llvm-ar llvm-ranlib)
  set(link "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/omp-gpu-${tool}")
  file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  file(CREATE_LINK "${LLVM_TOOLS_BINARY_DIR}/${tool}" "${link}" SYMBOLIC)
  install(FILES "${link}" DESTINATION bin)
endforeach()
