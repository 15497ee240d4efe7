#include <absl/strings/str_cat.h>

#include <map>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/local_memory.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/support/refusal.h"

namespace kiln::passes {

using namespace ir;

bool lower_variables_to_scratch(Shader& shader) {
  std::map<VariableId, uint32_t> starts;
  uint32_t& size = shader.launch.scratch_bytes;
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    if (!accesses_variable(function.op(value))) continue;
    const VariableId id = variable_of(function, function.operand(value, 0));
    if (shader[id].mode != Mode::kLocal || !starts.try_emplace(id, size).second) continue;
    size += bytes_of(shader.shapes, shader[id].shape);
    if (size > kMaxScratchBytes) {
      refuse_over_limit(absl::StrCat("indexed variables take over ", kMaxScratchBytes, " bytes"));
    }
  }

  const auto to_scratch = [&](Builder& b, const Operation& access) -> Lowered {
    if (!accesses_variable(access.op)) return std::nullopt;
    const RefPath path = *path_of(b.function(), access[0]);
    if (!starts.contains(path.variable)) return std::nullopt;
    const Value offset = build_offset(b, shader, path, starts[path.variable]);
    const MemoryAccess scratch{.space = Space::kScratch, .align = 4};
    if (access.op == Op::kStoreVar) {
      return b.emit(Op::kStore, kVoid, {b.i32(0), offset, to_words(b, access[1])}, scratch);
    }
    return from_words(b, access.type,
                      b.emit(Op::kLoad, word_type(access.type), {b.i32(0), offset}, scratch));
  };
  return !starts.empty() && lower_operations(shader, {to_scratch});
}

}  // namespace kiln::passes
