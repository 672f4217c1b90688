// The entry points of the passes in plugins/parallel/lanes.
#include "plugins/analysis/errno_readers.h"
#include "plugins/parallel/lanes/pass.h"

void normalize_worksharing(struct pass_context *pass) { normalize_module_worksharing(pass->module); }
void prepare_regions(struct pass_context *pass) { prepare_module_regions(pass->module); }
void map_loops_to_lanes(struct pass_context *pass) {
  map_module_loops(pass->module, may_read_errno(pass->module));
}
