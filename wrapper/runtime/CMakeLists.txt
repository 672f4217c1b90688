# The device library. Its sources are parsed as the host's, as programs are, and kept as bitcode.

# add_bitcode(LIST SOURCE FLAGS...) compiles a source and appends the result to a list.
function(add_bitcode list source)
  cmake_path(GET source PARENT_PATH directory)
  cmake_path(GET directory FILENAME directory)
  cmake_path(GET source STEM stem)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${directory}-${stem}.bc")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_C_COMPILER}" -c -emit-llvm -O2 -fno-builtin -ffp-contract=off -fno-vectorize -fno-slp-vectorize
      ${ARGN} -MD -MF "${output}.d" "${source}" -o "${output}"
    DEPENDS "${source}" DEPFILE "${output}.d" COMMENT "Building bitcode for ${directory}/${stem}.c" VERBATIM)
  set(${list} ${${list}} "${output}" PARENT_SCOPE)
endfunction()

set(runtime_flags -std=gnu23 -D_GNU_SOURCE -D__NO_INLINE__ -fno-delete-null-pointer-checks -fwrapv-pointer
  "-I${PROJECT_SOURCE_DIR}" ${OMP_GPU_WARNINGS} -Xclang -disable-llvm-passes)
file(GLOB runtime_sources CONFIGURE_DEPENDS core/*.c libc/*.c offload/*.c parallel/*.c parallel/openmp/*.c startup/*.c threads/*.c)
foreach(source IN LISTS runtime_sources)
  add_bitcode(runtime "${source}" ${runtime_flags})
endforeach()
add_bitcode(host_layer "${CMAKE_CURRENT_SOURCE_DIR}/devices/host.c" ${runtime_flags} -fPIC)
add_bitcode(reverse_layer "${CMAKE_CURRENT_SOURCE_DIR}/devices/reverse.c" ${runtime_flags} -fPIC)
add_bitcode(nvptx_layer "${CMAKE_CURRENT_SOURCE_DIR}/devices/nvptx.c" ${runtime_flags}
  --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63 -ffreestanding -nogpulib)

set(builtins_dir "${OMP_GPU_LLVM_SOURCE}/compiler-rt/lib/builtins")
foreach(name addtf3 subtf3 multf3 divtf3 extendsftf2 extenddftf2 extendxftf2 trunctfhf2 trunctfsf2 trunctfdf2
    trunctfxf2 fixtfdi fixtfti fixunstfdi fixunstfti floatditf floatunditf floattisf floattidf floattixf
    floattitf floatuntisf floatuntidf floatuntixf floatuntitf divti3 modti3 udivti3 umodti3 clzti2 comparetf2
    mulsc3 muldc3 mulxc3 multc3 divsc3 divdc3 divxc3 divtc3 powisf2 powidf2 powixf2 powitf2 fp_mode)
  add_bitcode(builtins "${builtins_dir}/${name}.c" -ffreestanding -DCOMPILER_RT_HAS_FLOAT16)
endforeach()
# On x86 this one would use the CPU's own wide division.
add_bitcode(builtins "${builtins_dir}/udivmodti4.c" -ffreestanding -U__x86_64__)

add_custom_command(OUTPUT upstream.bc
  COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-link" --suppress-warnings ${GPU_LIBC_ARCHIVES} ${builtins} -o upstream.bc
  DEPENDS gpu-libc ${GPU_LIBC_ARCHIVES} ${builtins} COMMENT "Joining LLVM's libc and builtins" VERBATIM)

# Reverse offload links the portable library, which lacks the device interface, with two implementations of that.
foreach(device host nvptx portable)
  set(library "${OMP_GPU_LIB_DIR}/library-${device}.bc")
  add_custom_command(OUTPUT "${library}"
    COMMAND make-library "${library}" upstream.bc ${${device}_layer} ${runtime}
    DEPENDS make-library upstream.bc ${${device}_layer} ${runtime}
    COMMENT "Building the ${device} device library" VERBATIM)
  list(APPEND device_libraries "${library}")
endforeach()
foreach(device host nvptx reverse)
  set(library "${OMP_GPU_LIB_DIR}/interface-${device}.bc")
  add_custom_command(OUTPUT "${library}" COMMAND make-library "${library}" ${${device}_layer}
    DEPENDS make-library ${${device}_layer} COMMENT "Building the ${device} device interface" VERBATIM)
  list(APPEND device_libraries "${library}")
endforeach()

# The x86 instructions are linked into the program before it is optimized. -mavx passes 256-bit vectors as values.
find_path(SIMDE_INCLUDE_DIR simde/x86/avx2.h REQUIRED)
set(program_flags -std=gnu23 -D_GNU_SOURCE -D__NO_INLINE__ -fbuiltin "-I${PROJECT_SOURCE_DIR}" ${OMP_GPU_WARNINGS})
set(x86_flags -mavx -fno-math-errno -fno-strict-aliasing -fwrapv -idirafter${SIMDE_INCLUDE_DIR} -idirafter${LLVM_INCLUDE_DIR})
file(GLOB x86_sources CONFIGURE_DEPENDS x86/*.c)
foreach(source IN LISTS x86_sources)
  add_bitcode(x86_instructions "${source}" ${program_flags} ${x86_flags})
endforeach()
set(library "${OMP_GPU_LIB_DIR}/x86-instructions.bc")
add_custom_command(OUTPUT "${library}" COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-link" ${x86_instructions} -o "${library}"
  DEPENDS ${x86_instructions} COMMENT "Building the library of x86 instructions" VERBATIM)
list(APPEND device_libraries "${library}")

# So is the dynamic loader, which then also serves the native build of --compare.
add_bitcode(loader "${CMAKE_CURRENT_SOURCE_DIR}/loader/dlfcn.c" ${program_flags} -fPIC -fno-delete-null-pointer-checks)
add_custom_command(OUTPUT "${OMP_GPU_LIB_DIR}/loader.bc"
  COMMAND "${CMAKE_COMMAND}" -E copy ${loader} "${OMP_GPU_LIB_DIR}/loader.bc" DEPENDS ${loader} VERBATIM)
list(APPEND device_libraries "${OMP_GPU_LIB_DIR}/loader.bc")
add_custom_target(device-libraries ALL DEPENDS ${device_libraries})

# For clang-tidy and editors, which read the compile commands.
add_library(runtime-sources OBJECT EXCLUDE_FROM_ALL ${runtime_sources} devices/host.c devices/nvptx.c devices/reverse.c
  loader/dlfcn.c)
target_compile_options(runtime-sources PRIVATE -fno-builtin -D__NO_INLINE__)
set_source_files_properties(devices/nvptx.c PROPERTIES
  COMPILE_OPTIONS "--target=nvptx64-nvidia-cuda;-march=sm_70;--cuda-feature=+ptx63;-ffreestanding;-nogpulib")
add_library(x86-sources OBJECT EXCLUDE_FROM_ALL ${x86_sources})
target_compile_options(x86-sources PRIVATE ${x86_flags})
