add_library(format-parser OBJECT format_parser.c)

add_library(common STATIC cuda.c messages.c settings.c warm.c)
target_link_libraries(common PUBLIC ${CMAKE_DL_LIBS})

add_library(tools OBJECT build_stages.c error.c files.c paths.c shared_object.c subprocess.c temporary_files.c)
target_link_libraries(tools PUBLIC common PkgConfig::GLIB)
target_compile_definitions(tools PRIVATE LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")
