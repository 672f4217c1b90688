# Builds a CMake project's C and C++ for the GPU:
#
#   cmake -S project -B build --toolchain PREFIX/share/omp-gpu/testsuite-config/toolchain.cmake
#
# The executables run on this machine, so this is not a cross build, and try_run and CTest work unchanged.
find_program(OMP_GPU_CC omp-gpu-cc REQUIRED
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../build/bin")
set(OMP_GPU_C_COMPILER "${OMP_GPU_CC}" CACHE FILEPATH "omp-gpu-suite sets this for its baseline builds")
cmake_path(REPLACE_FILENAME OMP_GPU_CC omp-gpu-c++ OUTPUT_VARIABLE omp_gpu_cxx)
set(OMP_GPU_CXX_COMPILER "${omp_gpu_cxx}" CACHE FILEPATH "omp-gpu-suite sets this for its baseline builds")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OMP_GPU_CC OMP_GPU_C_COMPILER OMP_GPU_CXX_COMPILER)
set(CMAKE_C_COMPILER "${OMP_GPU_C_COMPILER}")
set(CMAKE_CXX_COMPILER "${OMP_GPU_CXX_COMPILER}")
# clang-scan-deps would not see the include directories that omp-gpu-c++ adds.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Configuration checks do not inherit this variable, so try_run works on a machine without that GPU.
if(OMP_GPU_OFFLOAD_ARCH)
  add_link_options("--offload-arch=${OMP_GPU_OFFLOAD_ARCH}")
endif()

# Objects are bitcode, which only LLVM's archiver is guaranteed to index.
foreach(tool ar ranlib nm)
  string(TOUPPER "CMAKE_${tool}" variable)
  if(NOT DEFINED CACHE{${variable}})
    execute_process(COMMAND "${OMP_GPU_CC}" -print-prog-name=llvm-${tool} OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(${variable} "${path}" CACHE FILEPATH "LLVM's ${tool}")
  endif()
endforeach()

# find_library does not search Debian's library directory, whose machine code cannot be linked. It gets a directory of
# links to the libraries that have bindings, so that find_package(ZLIB), BLAS and LAPACK succeed.
set(omp_gpu_link_directory "${CMAKE_BINARY_DIR}/CMakeFiles/omp-gpu-host-libraries")
foreach(omp_gpu_name z blas cblas openblas lapack lapacke)
  set(omp_gpu_library "/usr/lib/x86_64-linux-gnu/lib${omp_gpu_name}.so")
  if(EXISTS "${omp_gpu_library}")
    file(MAKE_DIRECTORY "${omp_gpu_link_directory}")
    file(CREATE_LINK "${omp_gpu_library}" "${omp_gpu_link_directory}/lib${omp_gpu_name}.so" SYMBOLIC)
  endif()
endforeach()
list(APPEND CMAKE_SYSTEM_LIBRARY_PATH "${omp_gpu_link_directory}")
