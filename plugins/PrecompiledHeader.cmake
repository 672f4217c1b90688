# Parsing LLVM's headers dominates the time to compile and to lint a C++ file, so they are precompiled once. Each
# file still includes what it uses. The list has no project header, which would cause a rebuild after each edit.
set(precompiled_headers
  ADT/DepthFirstIterator ADT/MapVector ADT/PostOrderIterator ADT/SetVector
  Analysis/AliasAnalysis Analysis/AssumptionCache Analysis/LoopInfo Analysis/OptimizationRemarkEmitter
  Analysis/PostDominators Analysis/ScalarEvolutionExpressions Analysis/TargetLibraryInfo Analysis/ValueTracking
  IR/DebugInfoMetadata IR/DiagnosticInfo IR/Dominators IR/IRBuilder IR/InstIterator IR/IntrinsicInst
  IR/PatternMatch Passes/PassBuilder
  Transforms/Utils/BasicBlockUtils Transforms/Utils/Cloning Transforms/Utils/CodeExtractor Transforms/Utils/Local
  Transforms/Utils/LoopUtils Transforms/Utils/ScalarEvolutionExpander)
list(TRANSFORM precompiled_headers REPLACE ".+" "--include=llvm/\\0.h")
list(TRANSFORM Polly_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE include_options)

# Without these settings and -fno-pch-timestamp, ccache caches no file that uses a precompiled header.
set(launcher ${CMAKE_CXX_COMPILER_LAUNCHER})
if(launcher MATCHES "ccache$")
  list(PREPEND launcher env CCACHE_SLOPPINESS=pch_defines,time_macros)
  set_property(TARGET passes opt-plugin PROPERTY CXX_COMPILER_LAUNCHER ${launcher})
endif()

# target_precompile_headers would put the build directory's path in the header and in each command, so that two
# checkouts could share no cached object. Clang reports an error if these options differ from those of a user of the header.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
separate_arguments(options UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
list(APPEND options -std=gnu++${CMAKE_CXX_STANDARD} -fPIC -D_GNU_SOURCE $<$<BOOL:${OMP_GPU_ASSERTIONS}>:-UNDEBUG>)
set(precompiled_header "${CMAKE_CURRENT_BINARY_DIR}/llvm_headers.pch")
# Polly has no run-time type information.
add_custom_command(OUTPUT "${precompiled_header}"
  COMMAND ${launcher} "${CMAKE_CXX_COMPILER}" ${options} -fno-rtti ${include_options} ${precompiled_headers}
    -fpch-instantiate-templates -Xclang -fno-pch-timestamp -MD -MF llvm_headers.d -o llvm_headers.pch
    -x c++-header -c "${LLVM_INCLUDE_DIR}/llvm/IR/Module.h"
  DEPFILE llvm_headers.d COMMAND_EXPAND_LISTS VERBATIM)
target_compile_options(passes PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-rtti;-include-pch;${precompiled_header}>")
add_custom_target(llvm-headers DEPENDS "${precompiled_header}")
add_dependencies(passes llvm-headers)

# Most of the remaining time instantiates the same templates, so the C++ files of a directory are one translation unit.
set_target_properties(passes PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
file(GLOB_RECURSE cxx_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
foreach(source IN LISTS cxx_sources)
  cmake_path(GET source PARENT_PATH directory)
  string(MAKE_C_IDENTIFIER "${directory}" group)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
endforeach()
