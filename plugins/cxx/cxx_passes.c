// The entry points of the passes in plugins/cxx that are written in C++.
#include "plugins/cxx/pass.h"
#include "plugins/support/pass_context.h"

void inline_cxx_wrappers(struct pass_context *pass) { inline_module_wrappers(pass->module); }
void lower_exceptions(struct pass_context *pass) { lower_module_exceptions(pass->module); }
