file(GLOB launcher_sources CONFIGURE_DEPENDS *.c)
add_executable(launcher ${launcher_sources})
add_dependencies(launcher offload-libraries)
target_link_libraries(launcher PRIVATE rpc-host common nvtx "${JANSSON_LIBRARY}" "${ZSTD_LIBRARY}")
set_source_files_properties(target_region.c PROPERTIES COMPILE_OPTIONS
  "-fopenmp;-fopenmp-extensions;-fopenmp-offload-mandatory;-fopenmp-targets=x86_64-pc-linux-gnu;--offload-host-only")
set_source_files_properties(offload_runtime.c PROPERTIES
  COMPILE_OPTIONS "--embed-dir=${CMAKE_BINARY_DIR}/packed"
  COMPILE_DEFINITIONS OFFLOAD_LIBRARY="libomptarget.so.${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR}"
  OBJECT_DEPENDS "${PACKED_OFFLOAD_LIBRARIES}")

target_link_options(launcher PRIVATE -fuse-ld=lld "LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/image.ld"
  LINKER:--export-dynamic-symbol=ompt_start_tool LINKER:--export-dynamic-symbol=omp_gpu_module_loaded
  LINKER:--export-dynamic-symbol=omp_gpu_host_* LINKER:--export-dynamic-symbol=__ubsan_default_options)
set(module_imports "${PROJECT_SOURCE_DIR}/rpc-host/modules/imports.list")
target_link_options(launcher PRIVATE "LINKER:--export-dynamic-symbol-list=${module_imports}")
set_target_properties(launcher PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${OMP_GPU_LIB_DIR}" LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/image.ld;${module_imports}")

execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libclang_rt.ubsan_standalone-x86_64.so
  OUTPUT_VARIABLE suffixed_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libclang_rt.ubsan_standalone.so
  OUTPUT_VARIABLE unsuffixed_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
foreach(runtime "${suffixed_runtime}" "${unsuffixed_runtime}")
  if(EXISTS "${runtime}")
    configure_file("${runtime}" "${OMP_GPU_LIB_DIR}/ubsan.so" COPYONLY)
  endif()
endforeach()
