# The build directory has an installation's layout, and each command locates other files relative to its own path. The
# private directory is therefore always lib/omp-gpu, even on systems that use lib64.
set(commands omp-gpu-run omp-gpu-cc omp-gpu-c++ omp-gpu-suite omp-gpu-bench)
install(TARGETS ${commands} DESTINATION bin)
install(DIRECTORY "${OMP_GPU_LIB_DIR}" DESTINATION lib USE_SOURCE_PERMISSIONS PATTERN passes.so EXCLUDE)
install(DIRECTORY "${OMP_GPU_SHARE_DIR}" DESTINATION share USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/omp-gpu)
install(DIRECTORY docs examples DESTINATION share/doc/omp-gpu)

# A command's --help is the single source of its manual page and its shell completions.
find_program(OMP_GPU_HELP2MAN help2man REQUIRED)
set(descriptions "run a C or C++ program on a GPU" "compile C for a GPU" "compile C++ for a GPU" "run a test suite on a GPU"
  "time the C library on a GPU")
foreach(command description IN ZIP_LISTS commands descriptions)
  set(page "${CMAKE_BINARY_DIR}/share/man/man1/${command}.1")
  add_custom_command(OUTPUT "${page}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${CMAKE_BINARY_DIR}/share/man/man1"
    COMMAND "${OMP_GPU_HELP2MAN}" --no-info --locale C.UTF-8 "--name=${description}" "--version-string=${PROJECT_VERSION}"
      "--include=${PROJECT_SOURCE_DIR}/cmake/manual.h2m" "--output=${page}" $<TARGET_FILE:${command}>
    DEPENDS ${command} cmake/manual.h2m VERBATIM)
  list(APPEND pages "${page}")
  install(FILES wrapper/commands/completion.bash DESTINATION share/bash-completion/completions RENAME ${command})
endforeach()
add_custom_target(manual-pages ALL DEPENDS ${pages})
install(FILES ${pages} DESTINATION share/man/man1)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs unmodified C and C++ programs on a GPU")
set(CPACK_PACKAGE_CONTACT "The omp-gpu project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
# The bitcode libraries and the linker require this exact version of LLVM.
math(EXPR next_patch "${LLVM_VERSION_PATCH} + 1")
set(clang clang-${OMP_GPU_LLVM_MAJOR})
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS
  "${clang} (>= 1:${LLVM_PACKAGE_VERSION}~)" "${clang} (<< 1:${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR}.${next_patch}~)"
  lld-${OMP_GPU_LLVM_MAJOR} llvm-${OMP_GPU_LLVM_MAJOR} llvm-${OMP_GPU_LLVM_MAJOR}-tools libomp-${OMP_GPU_LLVM_MAJOR}-dev
  libclang-rt-${OMP_GPU_LLVM_MAJOR}-dev libglib2.0-0 python3 zlib1g)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, ninja-build")
include(CPack)
