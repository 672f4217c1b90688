file(GLOB_RECURSE pass_sources CONFIGURE_DEPENDS *.c *.cpp)
list(FILTER pass_sources EXCLUDE REGEX "/opt_plugin.cpp$")
add_library(passes STATIC ${pass_sources} $<TARGET_OBJECTS:format-parser>)
target_include_directories(passes SYSTEM PUBLIC ${Polly_INCLUDE_DIRS})
target_link_libraries(passes PUBLIC LLVM PkgConfig::GLIB)

add_library(opt-plugin MODULE EXCLUDE_FROM_ALL support/opt_plugin.cpp)
target_link_libraries(opt-plugin PRIVATE passes)
set_target_properties(opt-plugin PROPERTIES
  PREFIX "" OUTPUT_NAME passes LIBRARY_OUTPUT_DIRECTORY "${OMP_GPU_LIB_DIR}")

include(PrecompiledHeader.cmake)
