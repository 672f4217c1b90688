# The bindings of the host libraries that omp-gpu-cc links: an archive of bitcode for each interface of
# wrapper/commands/host_libraries.c.

# add_host_module(NAME) builds rpc-host/modules/NAME, which a table embeds. The launcher defines its undefined symbols.
function(add_host_module name)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/rpc-host/modules/${name}/*.c")
  add_library(${name}-module MODULE ${sources})
  target_include_directories(${name}-module PRIVATE "${OMP_GPU_SHARE_DIR}/include")
  target_link_options(${name}-module PRIVATE -fuse-ld=lld -s LINKER:-Bsymbolic)
  set_target_properties(${name}-module PROPERTIES PREFIX "" OUTPUT_NAME ${name})
endfunction()

# add_bindings(NAME TABLE [MODULE name] [FLAGS flags...])
function(add_bindings name table)
  cmake_parse_arguments(PARSE_ARGV 2 argument "" MODULE FLAGS)
  set(archive "${OMP_GPU_LIB_DIR}/bindings/${name}.a")
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  add_custom_command(OUTPUT "${archive}" BYPRODUCTS "${object}"
    COMMAND "${CMAKE_C_COMPILER}" -c -flto=full -O2 -Xclang -disable-llvm-passes -std=gnu23 -D_GNU_SOURCE -D__NO_INLINE__ -w
      -fno-builtin "-I${PROJECT_SOURCE_DIR}" "-I${OMP_GPU_SHARE_DIR}/include" "--embed-dir=${CMAKE_CURRENT_BINARY_DIR}"
      -DLIBRARY_PATH=__omp_gpu_${name}_path ${argument_FLAGS} -include wrapper/bindings/bindings.h
      -MD -MF "${object}.d" -MT "${archive}" -x c "${CMAKE_CURRENT_SOURCE_DIR}/${table}" -o "${object}"
    COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-ar" rcs "${archive}" "${object}"
    DEPENDS ${table} ${argument_MODULE} DEPFILE "${object}.d" COMMENT "Building the bindings of ${name}" VERBATIM)
  set(archives ${archives} "${archive}" PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY "${OMP_GPU_LIB_DIR}/bindings")
find_package(ZLIB REQUIRED)
add_host_module(zlib)
target_link_libraries(zlib-module PRIVATE ZLIB::ZLIB)
add_bindings(zlib zlib.def MODULE zlib-module)
add_bindings(blas blas.def FLAGS -DIS_FORTRAN=1)
add_bindings(cblas blas.def FLAGS -DIS_FORTRAN=0)
add_bindings(lapack lapack.def FLAGS -DIS_FORTRAN=1)
add_bindings(lapacke lapack.def FLAGS -DIS_FORTRAN=0)
add_host_module(mpi)
add_bindings(mpich mpi.def MODULE mpi-module FLAGS -DIS_OPEN_MPI=0)
add_bindings(open_mpi mpi.def MODULE mpi-module FLAGS -DIS_OPEN_MPI=1)
add_custom_target(bindings ALL DEPENDS ${archives})
