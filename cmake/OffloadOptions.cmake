# Included while libomptarget is configured. Linking LLVM's support libraries statically, without code generators,
# avoids loading libLLVM at every program's startup. LLVM's CMake package sets both variables later, and the runtimes
# project has no hook before it uses them, so variable_watch overrides them.
function(force_static_llvm variable access)
  if(access STREQUAL "MODIFIED_ACCESS")
    set(LLVM_LINK_LLVM_DYLIB OFF PARENT_SCOPE)
    set(LLVM_TARGETS_TO_BUILD "" PARENT_SCOPE)
  endif()
endfunction()
variable_watch(LLVM_THIRD_PARTY_DIR force_static_llvm)

function(add_shims shims)
  get_target_property(sources PluginCommon SOURCES)
  list(FILTER sources EXCLUDE REGEX "JIT.cpp$")
  set_target_properties(PluginCommon PROPERTIES SOURCES "${sources};${shims}")
  # The mangled name of the CUDA plugin's stub for cuModuleLoadDataEx.
  set(loader _Z18cuModuleLoadDataExPP8CUmod_stPKvjPvPS4_)
  set_source_files_properties("${shims}" TARGET_DIRECTORY PluginCommon PROPERTIES COMPILE_DEFINITIONS LOADER_SYMBOL="${loader}")
  # libcuda.so is a development link, which a machine with only the driver lacks.
  target_compile_definitions(omptarget.rtl.cuda PRIVATE DYNAMIC_CUDA_PATH="libcuda.so.1")
  # libomp defines functions with the same names, which find no device when both libraries are loaded with RTLD_LOCAL.
  target_link_options(omptarget PRIVATE LINKER:-Bsymbolic-functions)
  target_link_options(omptarget PRIVATE LINKER:--wrap=${loader} -static-libstdc++ -static-libgcc)
endfunction()
cmake_language(EVAL CODE "cmake_language(DEFER CALL add_shims [[${CMAKE_CURRENT_LIST_DIR}/offload_shims.cpp]])")

# Most files include PluginInterface.h, which takes longer to compile than they do. A unity build compiles it once a target.
function(enable_unity_builds)
  # Not the CUDA plugin: --wrap needs the call of cuModuleLoadDataEx and its stub in different objects.
  set_target_properties(omptarget PluginCommon offload-tblgen PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # device.cpp has a using directive that makes DeviceImageTy ambiguous in the files after it.
  get_target_property(sources omptarget SOURCES)
  list(REMOVE_ITEM sources device.cpp)
  set_target_properties(omptarget PROPERTIES SOURCES "${sources};device.cpp")
  # These declare names that conflict with those of another file.
  set(offload "${CMAKE_SOURCE_DIR}/../offload")
  cmake_path(NORMAL_PATH offload)
  set_source_files_properties("${offload}/libomptarget/KernelLanguage/API.cpp" "${offload}/tools/offload-tblgen/PrintGen.cpp"
    TARGET_DIRECTORY omptarget offload-tblgen PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # This generator runs twice, during the build.
  target_compile_options(offload-tblgen PRIVATE -O0)
endfunction()
cmake_language(DEFER CALL enable_unity_builds)
