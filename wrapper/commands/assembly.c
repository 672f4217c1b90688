#include "wrapper/commands/assembly.h"

#include "wrapper/commands/link_plan.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/temporary_files.h"

#include <glib/gstdio.h>
#include <stdint.h>

bool is_assembly_source(const struct input *source) {
  return source->language ? g_str_has_prefix(source->language, "assembler")
                          : g_regex_match_simple("\\.([sS]|asm)$", source->value, G_REGEX_RAW, 0);
}

// A cursor in LLVM's bitstream format. Bits past the end are zero.
struct bitstream {
  const uint8_t *bytes;
  size_t size;
  uint64_t position;
};

static uint64_t read_fixed(struct bitstream *stream, uint64_t width) {
  uint64_t value = 0;
  for (unsigned bit = 0; bit < MIN(width, 32); bit++, stream->position++)
    if (stream->position / 8 < stream->size)
      value |= (uint64_t)(stream->bytes[stream->position / 8] >> stream->position % 8 & 1) << bit;
  return value;
}

static uint64_t read_variable(struct bitstream *stream, unsigned width) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += width - 1) {
    value |= read_fixed(stream, width - 1) << shift;
    if (!read_fixed(stream, 1)) break;
  }
  return value;
}

// Loading LLVM for every object would slow each build. The assembly's record precedes the module's first abbreviation.
static bool has_module_assembly(const void *bytes, size_t size) {
  enum { ENTER_SUBBLOCK = 1, UNABBREVIATED_RECORD = 3, MODULE_BLOCK = 8, ASSEMBLY_RECORD = 4 };
  if (size < 4 || memcmp(bytes, "BC\xc0\xde", 4) != 0) return false;
  struct bitstream stream = {bytes, size, 32};
  for (uint64_t id_width = 2;;) {
    uint64_t id = read_fixed(&stream, id_width);
    if (id == ENTER_SUBBLOCK) {
      uint64_t block = read_variable(&stream, 8), block_id_width = read_variable(&stream, 4);
      stream.position = __builtin_align_up(stream.position, 32);
      uint64_t word_count = read_fixed(&stream, 32);
      if (block == MODULE_BLOCK)
        id_width = block_id_width;
      else
        stream.position += 32 * word_count;
    } else if (id == UNABBREVIATED_RECORD) {
      if (read_variable(&stream, 6) == ASSEMBLY_RECORD) return true;
      for (uint64_t count = read_variable(&stream, 6); count && stream.position / 8 < size; count--)
        read_variable(&stream, 6);
    } else {
      return false;
    }
  }
}

// Returns the path of the ELF object, which the caller frees, or null.
static char *assemble_module_assembly(const struct invocation *invocation, const char *object_path) {
  g_autofree char *assembly_path = get_temporary_path("module.s");
  g_autoptr(GPtrArray) extract_command = create_resolver_command("extract-assembly");
  append_arguments(extract_command, "--assembly", assembly_path, "--", object_path, nullptr);
  run_or_exit(extract_command);

  // The operand of .symver is a function of the module, so that directive cannot be assembled alone.
  g_autoptr(GBytes) assembly = read_file(assembly_path);
  if (strstr(g_bytes_get_data(assembly, nullptr), ".symver")) return nullptr;
  char *data_path = get_temporary_path("module.o");
  g_autoptr(GPtrArray) command = create_tool_command(get_llvm_tool_path, "clang");
  append_arguments(command, "-c", "-w", ASSEMBLER_FLAG, assembly_path, "-o", data_path, nullptr);
  for (char **flag = (char **)invocation->compiler_flags->pdata; flag && *flag; flag++)
    if (g_str_has_prefix(*flag, "-I") || g_str_has_prefix(*flag, "-Wa,"))
      append_arguments(command, *flag, g_str_equal(*flag, "-I") ? flag[1] : nullptr, nullptr);
  if (run_commands(&command, 1)) return data_path;
  g_unlink(object_path);
  exit(EXIT_TOOL_ERROR);
}

void convert_assembly(const struct invocation *invocation, const struct input *source,
                      const char *object_path) {
  if (!g_file_test(object_path, G_FILE_TEST_IS_REGULAR)) return;
  g_autoptr(GMappedFile) object = g_mapped_file_new(object_path, false, nullptr);
  bool is_assembly = is_assembly_source(source) && get_file_format(object_path) == FORMAT_MACHINE_CODE;
  if (!is_assembly &&
      !(object && has_module_assembly(g_mapped_file_get_contents(object), g_mapped_file_get_length(object))))
    return;
  g_autofree char *data_path =
      is_assembly ? g_strdup(object_path) : assemble_module_assembly(invocation, object_path);
  if (!data_path) return;
  g_autoptr(GPtrArray) command = create_resolver_command("import-data");
  append_arguments(command, "--output", object_path, "--source", source->value, "--", data_path,
                   is_assembly ? nullptr : object_path, nullptr);
  if (run_commands(&command, 1)) return;
  g_unlink(object_path);
  exit(EXIT_TOOL_ERROR);
}
