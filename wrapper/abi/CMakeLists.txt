# A user's .def file is compiled against these headers.
file(GLOB abi_headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.h *.def)
foreach(header IN LISTS abi_headers)
  configure_file("${header}" "${OMP_GPU_SHARE_DIR}/include/wrapper/abi/${header}" COPYONLY)
endforeach()

# The preprocessor has no loop, so user_calls.h needs a macro for each argument, up to MAX_LIBRARY_ARGUMENTS.
set(macros "")
foreach(index RANGE 1 127)
  math(EXPR next "${index} + 1")
  string(APPEND macros "#define APPLY_FROM_${index}(apply, context, first, ...) apply(context, ${index}, first) "
    "__VA_OPT__(APPLY_FROM_${next}(apply, context, __VA_ARGS__))\n")
endforeach()
file(CONFIGURE OUTPUT "${OMP_GPU_SHARE_DIR}/include/wrapper/abi/argument_loop.h" CONTENT "${macros}")
