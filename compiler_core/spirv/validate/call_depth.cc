#include "compiler_core/spirv/validate/call_depth.h"

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "compiler_core/spirv/instruction.h"
#include "compiler_core/spirv/limits.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

class CallGraph {
 public:
  explicit CallGraph(const Module& module) {
    for (const Instruction instruction : Instructions(module)) {
      if (instruction.op() == spv::Op::OpFunction) functions_.push_back(instruction.id(2));
      if (instruction.op() == spv::Op::OpFunctionCall && !functions_.empty()) {
        callees_[functions_.back()].push_back(instruction.id(3));
      }
    }
  }

  void check() {
    for (const Id function : functions_) measure(function, 0);
  }

 private:
  // The longest chain of calls from a function. Recursion counts for nothing here, and is refused
  // when the function is translated.
  uint32_t measure(Id function, uint32_t callers) {
    const auto [known, is_new] = depths_.try_emplace(function, 0);
    uint32_t depth = known->second;
    if (callers + depth > kMaxCallDepth) {
      refuse_over_limit("calls nest more than " + std::to_string(kMaxCallDepth) + " deep");
    }
    const auto callees = callees_.find(function);
    if (!is_new || callees == callees_.end()) return depth;
    for (const Id callee : callees->second)
      depth = std::max(depth, measure(callee, callers + 1) + 1);
    return depths_[function] = depth;
  }

  std::vector<Id> functions_;
  absl::flat_hash_map<Id, std::vector<Id>> callees_;
  absl::flat_hash_map<Id, uint32_t> depths_;
};

}  // namespace

void check_call_depth(const Module& module) { CallGraph(module).check(); }

}  // namespace kiln::spirv
