#include "compiler_core/spirv/validate/loose_booleans.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <vector>

#include "compiler_core/spirv/instruction.h"

namespace kiln::spirv {

std::optional<Module> hide_loose_booleans(const Module& module) {
  using enum spv::Op;
  absl::flat_hash_set<uint32_t> holds_boolean;
  const auto is_holder = [&](uint32_t type) { return holds_boolean.contains(type); };
  std::vector<size_t> storage_words;
  bool is_needed = false;

  for (const Instruction instruction : Instructions(module)) {
    const spv::Op op = instruction.op();
    if (op == OpFunction) break;
    if (op == OpTypeBool ||
        ((op == OpTypeVector || op == OpTypeArray) && is_holder(instruction[2])) ||
        (op == OpTypeStruct && std::ranges::any_of(instruction.words_from(2), is_holder))) {
      holds_boolean.insert(instruction[1]);
    }
    if (op != OpTypePointer && op != OpVariable) continue;
    const size_t storage = op == OpVariable ? 3 : 2;
    if (instruction.as<spv::StorageClass>(storage) != spv::StorageClass::UniformConstant) continue;
    storage_words.push_back(&instruction.words()[storage] - module.words.data());
    is_needed |= op == OpTypePointer && is_holder(instruction[3]);
  }
  if (!is_needed) return std::nullopt;

  Module hidden = module;
  for (const size_t word : storage_words) {
    hidden.words[word] = static_cast<uint32_t>(spv::StorageClass::Private);
  }
  return hidden;
}

}  // namespace kiln::spirv
