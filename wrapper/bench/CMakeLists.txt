# omp-gpu-bench compiles these each time that it runs.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.c *.h)
foreach(file IN LISTS files)
  configure_file("${file}" "${OMP_GPU_SHARE_DIR}/bench/${file}" COPYONLY)
endforeach()
