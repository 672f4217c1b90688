#include "plugins/parallel/lanes/remarks.h"

#include "plugins/parallel/lanes/pass.h"
#include "plugins/parallel/lanes/runtime.h"
#include "plugins/support/pass_attributes.h"
#include "plugins/support/shim.h"
#include "wrapper/abi/verdict_heading.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace lanes {
void report_verdict(Function &function, const DebugLoc &location, loop_verdict verdict,
                    const std::string &detail) {
  if (!location || !location.getLine()) return;
  debug_location source = shim_get_location(wrap(location.get()));
  bool is_region = verdict >= REGION_FOLDED, is_rejection = verdict < LOOP_INSIDE_PARALLEL;
  add_metadata_row(
      wrap(function.getParent()), LOOP_VERDICT_METADATA,
      (Twine(is_region ? REGION_KEY_PREFIX : "") + source.file + ":" + Twine(source.line)).str().c_str(),
      utostr(verdict).c_str(), detail.c_str(), nullptr);
  std::string message = is_region ? "parallel region " : "loop ";
  message += get_verdict_heading(verdict, !detail.empty());
  if (!detail.empty()) message += ": " + detail;
  shim_emit_remark("spread", wrap(&function), wrap(location.get()), !is_rejection, message.c_str());
}
} // namespace lanes

void report_region_verdict(LLVMValueRef fork, loop_verdict verdict, const char *detail) {
  auto *call = llvm::unwrap<llvm::Instruction>(fork);
  lanes::report_verdict(*call->getFunction(), call->getDebugLoc(), verdict, detail);
}
