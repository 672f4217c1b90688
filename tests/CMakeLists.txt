add_custom_target(test-tools ALL DEPENDS opt-plugin)

find_program(OMP_GPU_LIT lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
# The groups run sequentially, so that exhausting device memory in one group does not fail another.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.c */*.cpp */*.ll */*.test)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE groups)
list(REMOVE_DUPLICATES groups)
foreach(group IN LISTS groups)
  add_test(NAME ${group}
    COMMAND "${OMP_GPU_LIT}" --verbose --timeout=300 "-Dbuild=${CMAKE_BINARY_DIR}"
      "-Dllvm_tools=${LLVM_TOOLS_BINARY_DIR}" "-Dnvtx=${NVTX_INCLUDE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${group}")
endforeach()
