#include "wrapper/linker/targets/ptx_repairs.h"

#include "plugins/passes.h"
#include "wrapper/common/files.h"

#include <glib.h>

// ptxas extends the result of ld.param.s8 to 32 bits, and then compares that with a 16-bit constant.
static char *widen_byte_parameters(const char *ptx) {
  g_autoptr(GRegex) load_pattern =
      g_regex_new("ld\\.param\\.s8\\s+(%rs\\d+), ([^;]*);", G_REGEX_RAW, 0, nullptr);
  return g_regex_replace(load_pattern, ptx, -1, 0,
                         "{ .reg .b32 wide; ld.param.s8 wide, \\2; cvt.u16.u32 \\1, wide; }", 0, nullptr);
}

static int get_register_width(const char *name) {
  return g_str_has_prefix(name, "%rd")   ? 64
         : g_str_has_prefix(name, "%rs") ? 16
         : g_str_has_prefix(name, "%r")  ? 32
                                         : 0;
}

static gboolean narrow_store(const GMatchInfo *match, GString *output, void *) {
  g_autofree char *store = g_match_info_fetch(match, 1), *store_width = g_match_info_fetch(match, 2),
                  *operand_list = g_match_info_fetch(match, 3);
  g_auto(GStrv) values = g_strsplit(operand_list, ", ", 0);
  g_string_append(output, "{ ");
  for (int i = 0; values[i]; i++) {
    int width = get_register_width(values[i]), narrow_width = width == 32 ? 16 : 32;
    if (width <= g_ascii_strtoll(store_width, nullptr, 10)) continue;
    g_string_append_printf(output, ".reg .b%d bits%d; cvt.u%d.u%d bits%d, %s; ", narrow_width, i,
                           narrow_width, width, i, values[i]);
    g_free(values[i]);
    values[i] = g_strdup_printf("bits%d", i);
  }
  g_autofree char *joined = g_strjoinv(", ", values);
  g_string_append_printf(output, values[1] ? "%s {%s}; }" : "%s %s; }", store, joined);
  return false;
}

// A store may truncate a wider register. If that register holds a floating-point result, ptxas stores the
// number converted to an integer instead of its low bits. An explicit integer conversion prevents that.
static char *narrow_stored_registers(const char *ptx) {
  g_autoptr(GRegex) store_pattern = g_regex_new(
      "\\b(st\\.[\\w.:]*?[bus](8|16|32)\\s+\\[[^]]*\\],) \\{?([^;}]*)\\}?;", G_REGEX_RAW, 0, nullptr);
  return g_regex_replace_eval(store_pattern, ptx, -1, 0, 0, narrow_store, nullptr, nullptr);
}

// In a loop, ptxas folds a product's unpacked high word and a further multiplication into one 32-bit
// multiplication, which loses the carry from the low word. It does not fold an explicit shift.
static char *shift_high_words(const char *ptx) {
  g_autoptr(GRegex) unpack_pattern =
      g_regex_new("mov\\.b64\\s+\\{_, (%r\\d+)\\}, (%rd\\d+);", G_REGEX_RAW, 0, nullptr);
  return g_regex_replace(unpack_pattern, ptx, -1, 0,
                         "{ .reg .b64 shifted; shr.u64 shifted, \\2, 32; cvt.u32.u64 \\1, shifted; }", 0,
                         nullptr);
}

bool repair_ptx(const char *path) {
  g_autoptr(GBytes) ptx = read_file(path);
  g_autofree char *widened = widen_byte_parameters(g_bytes_get_data(ptx, nullptr)),
                  *narrowed = narrow_stored_registers(widened), *repaired = shift_high_words(narrowed);
  write_file(path, repaired, strlen(repaired), 0666);
  g_auto(GStrv) functions = g_strsplit(repaired, ".func ", 0);
  for (char **function = functions; *function; function++)
    if ((strstr(*function, ".reg .b32 wide;") || strstr(*function, " bits0;") ||
         strstr(*function, ".reg .b64 shifted;")) &&
        !g_regex_match_simple("[^{]*(" RUNTIME_PREFIX "|_ZN)", *function, G_REGEX_RAW | G_REGEX_ANCHORED, 0))
      return true;
  return false;
}
