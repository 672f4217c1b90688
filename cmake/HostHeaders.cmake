# Programs are compiled with __x86_64__ undefined, so that they select their portable code. The libc and kernel headers
# need that macro for their struct layouts, and Clang's for the x86 intrinsics. This generates a wrapper for each header
# that tests it, which defines it only while that header is included.
set(wrapper_dir "${OMP_GPU_LIB_DIR}/include")
foreach(directory IN LISTS CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
  file(GLOB headers RELATIVE "${directory}" "${directory}/bits/*.h" "${directory}/bits/types/*.h" "${directory}/sys/*.h"
    "${directory}/gnu/*.h" "${directory}/asm/*.h" "${directory}/linux/*.h" "${directory}/fpu_control.h"
    "${directory}/*intrin.h" "${directory}/cpuid.h")
  foreach(header IN LISTS headers)
    file(STRINGS "${directory}/${header}" matching_lines REGEX "__x86_64__" LIMIT_COUNT 1)
    if(matching_lines)
      file(CONFIGURE OUTPUT "${wrapper_dir}/${header}" CONTENT [[
#pragma push_macro("__x86_64__")
#undef __x86_64__
#define __x86_64__ 1
#include_next <${header}>
#pragma pop_macro("__x86_64__")
]])
    endif()
  endforeach()
endforeach()

# With _FORTIFY_SOURCE, glibc 2.40 and later give Clang variadic wrappers of printf, which cannot be inlined and
# so hide a constant format from the passes. This selects the equivalent macros.
file(CONFIGURE OUTPUT "${wrapper_dir}/bits/stdio2.h" CONTENT [[
#pragma push_macro("__fortify_use_clang")
#undef __fortify_use_clang
#define __fortify_use_clang 0
#include_next <bits/stdio2.h>
#pragma pop_macro("__fortify_use_clang")
]])

# A locale_t is a host pointer, so the macros that would dereference it give way to the library's functions.
set(locale_macros isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit tolower toupper)
list(TRANSFORM locale_macros REPLACE ".+" "#undef \\0_l\n")
string(JOIN "" directives "#include_next <ctype.h>\n" ${locale_macros})
file(CONFIGURE OUTPUT "${wrapper_dir}/ctype.h" CONTENT "${directives}")

# A stale wrapper in an existing build directory would disable _FORTIFY_SOURCE.
file(REMOVE "${wrapper_dir}/features.h")
