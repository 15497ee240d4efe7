// SPIR-V cannot index a constant, so compilers copy a table into a variable wherever it is read.

#include <cstring>
#include <map>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/local_memory.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// A variable is a table if each word is only ever given one constant, and each load follows a run
// of stores, in an arm around it, that wrote all such words.
class Candidate {
 public:
  void store(ValueRange arm, uint32_t offset, uint32_t bits) {
    if (arm.first() != run_.first()) {
      run_ = arm;
      words_in_run_ = 0;
    }
    Word& word = words_.try_emplace(offset, Word{bits}).first->second;
    is_constant_ &= word.bits == bits;
    if (std::exchange(word.run, arm.first()) != arm.first()) ++words_in_run_;
  }
  void load(Value at) {
    fewest_words_at_load_ = std::min(fewest_words_at_load_, run_.contains(at) ? words_in_run_ : 0);
  }
  void reject() { is_constant_ = false; }

  bool may_be_table() const { return is_constant_; }
  bool is_table() const { return is_constant_ && fewest_words_at_load_ == words_.size(); }
  void write_to(std::span<uint8_t> bytes) const {
    for (const auto& [offset, word] : words_) std::memcpy(&bytes[offset], &word.bits, 4);
  }

 private:
  struct Word {
    uint32_t bits;
    Value run = kNoValue;
  };

  std::map<uint32_t, Word> words_;
  ValueRange run_{kNoValue, kNoValue};
  size_t words_in_run_ = 0;
  size_t fewest_words_at_load_ = SIZE_MAX;
  bool is_constant_ = true;
};

void note_store(const Shader& shader, Value store, ValueRange arm, Candidate& candidate) {
  const Function& function = shader.entry();
  RefPath path = *path_of(function, function.operand(store, 0));
  const Value value = function.operand(store, 1);
  const auto components =
      function.op(value) == Op::kVector ? function.operands(value) : std::span(&value, 1);
  const auto is_constant = [&](Value part) { return function.is_constant(part); };
  if (!std::ranges::all_of(path.indices, is_constant) ||
      !std::ranges::all_of(components, is_constant)) {
    return candidate.reject();
  }

  Builder folder;
  for (Value& index : path.indices) index = folder.i32(*function.constant(index));
  uint32_t offset = *folder.constant_of(build_offset(folder, shader, path, 0));
  for (const Value component : components) {
    uint64_t bits = *function.constant(component);
    for (uint32_t word = 0; word < io_words(function.type(component)); ++word, offset += 4) {
      candidate.store(arm, offset, static_cast<uint32_t>(std::exchange(bits, bits >> 32U)));
    }
  }
}

std::map<VariableId, Candidate> find_candidates(const Shader& shader) {
  const Function& function = shader.entry();
  std::map<VariableId, Candidate> candidates;
  std::optional<ScopeTree> tree;
  for (const Value value : function.all()) {
    if (!accesses_variable(function.op(value))) continue;
    const VariableId id = variable_of(function, function.operand(value, 0));
    if (shader[id].mode != Mode::kLocal || !candidates[id].may_be_table()) continue;
    if (function.op(value) == Op::kStoreVar) {
      if (!tree) tree.emplace(function);
      note_store(shader, value, tree->arm_of(value), candidates[id]);
    } else {
      candidates[id].load(value);
    }
  }
  return candidates;
}

}  // namespace

bool extract_constant_tables(Shader& shader) {
  std::map<VariableId, uint32_t> starts;
  std::map<std::vector<uint8_t>, uint32_t> written;
  for (const auto& [id, candidate] : find_candidates(shader)) {
    if (!candidate.is_table()) continue;
    std::vector<uint8_t> bytes(bytes_of(shader.shapes, shader[id].shape));
    candidate.write_to(bytes);
    const auto [table, is_new] = written.try_emplace(bytes, shader.constant_data.size());
    if (is_new) shader.constant_data.insert(shader.constant_data.end(), bytes.begin(), bytes.end());
    starts[id] = table->second;
  }

  const auto read_table = [&](Builder& b, const Operation& access) -> Lowered {
    if (!accesses_variable(access.op)) return std::nullopt;
    const RefPath path = *path_of(b.function(), access[0]);
    if (!starts.contains(path.variable)) return std::nullopt;
    if (access.op == Op::kStoreVar) return kNoValue;
    const Value offset = build_offset(b, shader, path, starts[path.variable]);
    const MemoryAccess table{Space::kConstant, Visibility::kReadOnly, 4};
    return from_words(b, access.type,
                      b.emit(Op::kLoad, word_type(access.type), {b.i32(0), offset}, table));
  };
  return !starts.empty() && lower_operations(shader, {read_table});
}

}  // namespace kiln::passes
