#include "wrapper/commands/x86_flags.h"

#include "wrapper/common/subprocess.h"

// Without these macros, a program selects its portable code instead of its x86 assembly. The wrappers that
// cmake/HostHeaders.cmake generates redefine __x86_64__ for the system headers.
static const char architecture_macros[] =
    "__x86_64__ __x86_64 __amd64__ __amd64 __k8 __k8__ __FXSR__ __SEG_FS __SEG_GS __GCC_ASM_FLAG_OUTPUTS__";
// Portable code suits a GPU better than intrinsics, so these are defined only on request.
static const char baseline_macros[] = "__MMX__ __SSE__ __SSE2__ __SSE_MATH__ __SSE2_MATH__";
// The extensions that -march can imply, and whose instructions wrapper/runtime/x86 lacks.
static const char absent_extension_macros[] =
    "__AVX512F__ __AVX512CD__ __AVX512BW__ __AVX512DQ__ __AVX512VL__ __AVX512IFMA__ __AVX512VBMI__ __AVX512VBMI2__ "
    "__AVX512VNNI__ __AVX512BITALG__ __AVX512VPOPCNTDQ__ __AVX512BF16__ __AVX512FP16__ __AVX512VP2INTERSECT__ "
    "__AVX10_1__ __AVX10_2__ __AVXVNNI__ __AVXVNNIINT8__ __AVXVNNIINT16__ __AVXIFMA__ __AVXNECONVERT__ __AMX_TILE__ "
    "__AMX_INT8__ __AMX_BF16__ __SHA__ __SHA512__ __SM3__ __SM4__ __VAES__ __VPCLMULQDQ__ __GFNI__ __RDRND__ "
    "__RDSEED__ __RDPID__ __RTM__ __SSE4A__ __XOP__ __TBM__ __CLFLUSHOPT__ __CLWB__ __WAITPKG__";

static void undefine_macros(GPtrArray *command, const char *list) {
  g_auto(GStrv) names = g_strsplit(list, " ", 0);
  for (char **name = names; *name; name++) append_formatted_argument(command, "-U%s", *name);
}

// The last flag that matches `pattern`, or null.
static const char *find_last_flag(const GPtrArray *flags, const char *pattern) {
  for (unsigned i = flags->len; i--;)
    if (g_str_has_prefix(flags->pdata[i], "-m") &&
        g_regex_match_simple(pattern, flags->pdata[i], G_REGEX_RAW, 0))
      return flags->pdata[i];
  return nullptr;
}

void append_with_x86_flags(GPtrArray *command, const GPtrArray *compiler_flags) {
  const char *architecture = find_last_flag(compiler_flags, "^-march=");
  bool is_native = !g_strcmp0(architecture, "-march=native");
  append_arguments(command, "--start-no-unused-arguments", nullptr);
  undefine_macros(command, architecture_macros);
  if (!architecture &&
      !find_last_flag(compiler_flags, "^-m(mmx|ss?se|avx|fma|f16c|v?aes|v?pclmul|sha|gfni|xop)"))
    undefine_macros(command, baseline_macros);
  if (architecture && !is_native &&
      !find_last_flag(compiler_flags,
                      "^-m(avx[^2]|amx|sha|sm[34]|vaes|vpclmul|gfni|rdrnd|rdseed|sse4a|xop|tbm)"))
    undefine_macros(command, absent_extension_macros);
  // The native processor is the one that wrapper/runtime/x86/processor.c describes.
  if (is_native) append_arguments(command, "-maes", "-mpclmul", "-madx", nullptr);
  append_arguments(command, "--end-no-unused-arguments", nullptr);
  append_argument_list(command, compiler_flags);
  if (is_native)
    append_arguments(command, "--start-no-unused-arguments", "-march=x86-64-v3", "--end-no-unused-arguments",
                     nullptr);
}
