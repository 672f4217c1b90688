# LLVM's libc++ and libc++abi: their headers, and one bitcode module from which a program links only what it uses.
set(libcxx "${OMP_GPU_LLVM_SOURCE}/libcxx")
set(libcxxabi "${OMP_GPU_LLVM_SOURCE}/libcxxabi")
if(NOT EXISTS "${libcxx}/src" OR NOT EXISTS "${libcxxabi}/src")
  message(FATAL_ERROR "${OMP_GPU_LLVM_SOURCE} lacks libcxx or libcxxabi. Set -DOMP_GPU_LLVM_SOURCE to the whole llvm-project "
    "source, or run ./omp-gpu-run, which gets them on Debian.")
endif()

set(header_dir "${OMP_GPU_LIB_DIR}/c++")
# __cxx03 is a second copy of the headers, which only a vendor's option selects.
file(COPY "${libcxx}/include/" "${libcxxabi}/include/" DESTINATION "${header_dir}"
  PATTERN __cxx03 EXCLUDE PATTERN *.in EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
set(_LIBCPP_ABI_VERSION 1)
set(_LIBCPP_ABI_NAMESPACE __1)
foreach(feature THREADS MONOTONIC_CLOCK TERMINAL FILESYSTEM RANDOM_DEVICE LOCALIZATION UNICODE WIDE_CHARACTERS)
  set(_LIBCPP_HAS_${feature} ON)
endforeach()
set(_LIBCPP_PSTL_BACKEND_SERIAL ON)
set(_LIBCPP_HARDENING_MODE_DEFAULT _LIBCPP_HARDENING_MODE_NONE)
set(_LIBCPP_ASSERTION_SEMANTIC_DEFAULT _LIBCPP_ASSERTION_SEMANTIC_HARDENING_DEPENDENT)
configure_file("${libcxx}/include/__config_site.in" "${header_dir}/__config_site" @ONLY)
configure_file("${libcxx}/vendor/llvm/default_assertion_handler.in" "${header_dir}/__assertion_handler" COPYONLY)

# libstdc++'s catch-all header is so widely used that programs treat it as standard. The excluded ones are deprecated.
file(GLOB standard_headers RELATIVE "${libcxx}/include" LIST_DIRECTORIES false "${libcxx}/include/[a-z]*")
list(FILTER standard_headers EXCLUDE REGEX "\\.|^(ccomplex|ciso646|cstdalign|cstdbool|ctgmath|strstream)$")
list(TRANSFORM standard_headers REPLACE ".+" "#include <\\0>\n")
string(JOIN "" contents ${standard_headers})
file(CONFIGURE OUTPUT "${header_dir}/bits/stdc++.h" CONTENT "${contents}")

# The linker optimizes what it links, so only the front end runs here.
set(cxx_flags -std=gnu++26 -O2 -ffp-contract=off -fno-discard-value-names -DNDEBUG -D__NO_INLINE__ -D_LIBCPP_BUILDING_LIBRARY
  -DLIBCXX_BUILDING_LIBCXXABI -DLIBC_NAMESPACE=__llvm_libc_common_utils -nostdinc++ "-I${PROJECT_SOURCE_DIR}")
foreach(directory "${header_dir}" "${libcxx}/src" "${libcxxabi}/src" "${OMP_GPU_LLVM_SOURCE}/libc")
  list(APPEND cxx_flags "-isystem${directory}")
endforeach()

# add_cxx_unit(NAME SOURCES ... FLAGS ...) compiles sources as one translation unit, because parsing libc++'s headers takes
# most of the time of each.
function(add_cxx_unit name)
  cmake_parse_arguments(ARG "" "" "SOURCES;FLAGS" ${ARGN})
  list(TRANSFORM ARG_SOURCES REPLACE ".+" "#include <\\0>\n")
  string(JOIN "" contents ${ARG_SOURCES})
  file(CONFIGURE OUTPUT "${name}.cpp" CONTENT "${contents}")
  add_custom_command(OUTPUT ${name}.bc
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "${CMAKE_CXX_COMPILER}" -c -emit-llvm -Xclang -disable-llvm-passes
      ${cxx_flags} ${ARG_FLAGS} -MD -MF ${name}.d ${name}.cpp -o ${name}.bc
    DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp" DEPFILE ${name}.d COMMENT "Building bitcode for ${name}" VERBATIM)
  set(cxx_units ${cxx_units} ${name}.bc PARENT_SCOPE)
endfunction()

function(add_upstream_unit name)
  cmake_parse_arguments(ARG "" "" "SOURCES;FLAGS" ${ARGN})
  list(TRANSFORM ARG_SOURCES REPLACE "^[^.]+$" "\\0.cpp")
  add_cxx_unit(${name} SOURCES ${ARG_SOURCES} FLAGS -w ${ARG_FLAGS})
  return(PROPAGATE cxx_units)
endfunction()

add_upstream_unit(libcxxabi
  SOURCES abort_message cxa_aux_runtime cxa_default_handlers cxa_demangle cxa_exception cxa_exception_storage cxa_handlers
    cxa_vector cxa_virtual fallback_malloc private_typeinfo stdlib_exception stdlib_stdexcept stdlib_typeinfo
  # The demangler would be the largest part of a small program.
  FLAGS -D_LIBCXXABI_BUILDING_LIBRARY -DLIBCXXABI_NON_DEMANGLING_TERMINATE)
add_upstream_unit(libcxx-core
  SOURCES any barrier bind call_once chrono condition_variable exception expected functional future
    hash memory_resource mutex new new_helpers optional random random_shuffle shared_mutex stdexcept string
    system_error thread valarray variant vector verbose_abort wrapper/cxx/futex.h atomic)
add_upstream_unit(libcxx-streams SOURCES locale fstream ios ios.instantiations.cpp ostream print regex strstream)
# The first two configure the headers with macros, so they must precede any other include.
add_upstream_unit(libcxx-other SOURCES memory error_category charconv ryu/d2fixed ryu/d2s ryu/f2s
  FLAGS -D_LIBCPP_ERROR_CATEGORY_DEFINE_LEGACY_INLINE_FUNCTIONS=)
# This one has its own definition of the class.
add_upstream_unit(libcxx-destructor SOURCES condition_variable_destructor)
add_upstream_unit(libcxx-filesystem
  SOURCES filesystem/directory_entry filesystem/directory_iterator filesystem/filesystem_clock filesystem/filesystem_error
    filesystem/operations filesystem/path)

file(GLOB runtime_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" *.cpp)
add_cxx_unit(cxx-runtime SOURCES ${runtime_sources} FLAGS ${OMP_GPU_WARNINGS})

set(library "${OMP_GPU_LIB_DIR}/library-cxx.bc")
add_custom_command(OUTPUT "${library}" COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-link" ${cxx_units} -o "${library}"
  DEPENDS ${cxx_units} COMMENT "Joining the C++ library" VERBATIM)
add_custom_target(cxx-library ALL DEPENDS "${library}")

# For clang-tidy and editors, which read the compile commands.
list(TRANSFORM runtime_sources PREPEND "${PROJECT_SOURCE_DIR}/")
add_library(cxx-runtime-sources OBJECT EXCLUDE_FROM_ALL ${runtime_sources})
target_compile_options(cxx-runtime-sources PRIVATE ${cxx_flags})
