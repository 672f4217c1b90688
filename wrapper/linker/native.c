#include "wrapper/linker/native.h"

#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/linker/cxx_library.h"
#include "wrapper/linker/image_metadata.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/support/workarounds.h"

#include <glib.h>

#include <llvm-c/BitWriter.h>

void link_natively(LLVMModuleRef program, const struct link_options *options) {
  lower_cxx(program);
  FOR_EACH_ITEM (symbol, list_symbols(program))
    if (!LLVMIsDeclaration(symbol) && LLVMGetLinkage(symbol) == LLVMExternalLinkage &&
        !g_str_equal(get_name(symbol), "main") &&
        !g_regex_match_simple("alloc$|^free$|^__llvm", get_name(symbol), G_REGEX_RAW, 0))
      LLVMSetLinkage(symbol, LLVMInternalLinkage);
  run_passes(program, "profile-regions", nullptr);
  optimize_at_level(program, options->optimization_level);
  run_passes(program, "profile-sites", nullptr);
  g_autofree char *layer_path = get_library_path("native-profile-runtime.bc"),
                  *bitcode_path = get_intermediate_path(options, "native.bc");
  link_modules(program, load_module(layer_path, false));
  if (LLVMWriteBitcodeToFile(program, bitcode_path)) fail("cannot write %s", bitcode_path);

  g_autofree char *clang = get_llvm_tool_path("clang"), *library_directory = get_library_path("."),
                  *probes_path = get_library_path("native-probes.so");
  g_autoptr(GPtrArray) command = create_command(clang);
  append_formatted_argument(command, "-O%s", options->optimization_level);
  append_arguments(command, "-w", "-fuse-ld=lld", bitcode_path, probes_path, "-L", library_directory,
                   "-Xlinker", "-rpath", "-Xlinker", library_directory, "-Wl,--as-needed", "-lomp", "-lm",
                   "-latomic", "-o", options->output_path, nullptr);
  if (!run_commands(&command, 1)) exit(EXIT_TOOL_ERROR);
  g_autofree char *metadata_path = g_strconcat(options->output_path, NATIVE_METADATA_SUFFIX, nullptr);
  g_autoptr(GBytes) metadata = encode_metadata(program);
  write_file(metadata_path, g_bytes_get_data(metadata, nullptr), g_bytes_get_size(metadata), 0666);
}
