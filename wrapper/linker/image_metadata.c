#include "wrapper/linker/image_metadata.h"

#include "plugins/support/ir.h"
#include "plugins/support/pass_attributes.h"

#include <jansson.h>

GBytes *encode_metadata(LLVMModuleRef module) {
  json_auto_t *tables = json_object();
  FOR_EACH_LINKED(LLVMNamedMDNodeRef, node, LLVMGetFirstNamedMetadata(module), LLVMGetNextNamedMetadata) {
    size_t length;
    const char *name = LLVMGetNamedMetadataName(node, &length);
    if (!g_str_has_prefix(name, METADATA_PREFIX)) continue;
    name += strlen(METADATA_PREFIX);
    if (g_str_equal(name, LOOP_VERDICT_METADATA)) continue;
    g_autoptr(GPtrArray) rows = read_metadata_rows(module, name);
    json_t *table = json_array();
    for (unsigned i = 0; i < rows->len; i++) {
      json_t *row = json_array();
      for (char **string = rows->pdata[i]; *string; string++)
        json_array_append_new(row, json_string(*string));
      json_array_append_new(table, row);
    }
    json_object_set_new(tables, name, table);
  }
  char *string = json_dumps(tables, JSON_COMPACT);
  return g_bytes_new_take(string, strlen(string));
}
