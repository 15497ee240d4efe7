#include "compiler_core/spirv/validate/shortcut.h"

#include <algorithm>

#include "compiler_core/spirv/limits.h"
#include "compiler_core/spirv/normalise/steps.h"
#include "compiler_core/spirv/validate/flow_graph.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;

// In a module with fewer, the proofs save nothing.
constexpr size_t kMinBlocks = 32;

size_t count_blocks(const Module& module) {
  size_t blocks = 0;
  for (const Instruction instruction : Instructions(module)) blocks += instruction.op() == OpLabel;
  return blocks;
}

bool is_proven(const Draft& draft, const Places& function) {
  const std::optional<FlowGraph> graph = FlowGraph::of(draft, function);
  const bool may_be_unstructured =
      !draft.declares(spv::Capability::Shader) && draft.declares(spv::Capability::Kernel);
  return graph && graph->blocks().size() > 1 &&
         (may_be_unstructured || proves_structure(draft, *graph)) &&
         proves_dominance(draft, *graph);
}

void check_blocks(const Draft& draft, const Places& function) {
  if (draft.blocks_of(function).size() <= kMaxUnprovenBlocks) return;
  refuse_over_limit("a function with dead blocks or faulty control flow has over " +
                    std::to_string(kMaxUnprovenBlocks) + " blocks");
}

void copy(const Draft& draft, std::span<const Place> places, std::vector<uint32_t>& words) {
  for (const Place place : places) std::ranges::copy(draft[place].words(), back_inserter(words));
}

// A new entry block takes the variables, and leads nowhere.
void copy_as_unreachable(const Draft& draft, const Places& function, std::vector<uint32_t>& words) {
  const auto op_of = [&](Place place) { return draft[place].op(); };
  const auto label = std::ranges::find(function, OpLabel, op_of);
  const auto code = std::find_if(label + 1, function.end(),
                                 [&](Place place) { return op_of(place) != OpVariable; });

  copy(draft, {function.begin(), label}, words);
  const uint32_t new_label = words[kBoundWord]++;
  words.insert(words.end(), {first_word(OpLabel, 2), new_label});
  copy(draft, {label + 1, code}, words);
  words.push_back(first_word(OpUnreachable, 1));
  copy(draft, {label, 1}, words);
  copy(draft, {code, function.end()}, words);
}

}  // namespace

std::optional<std::vector<uint32_t>> hide_proven_control_flow(const Module& module) {
  if (count_blocks(module) < kMinBlocks) return std::nullopt;
  const Draft draft = parse(module.words);
  const std::vector<Places>& functions = draft.sections.functions;
  if (functions.empty()) return std::nullopt;
  const auto first_code = static_cast<size_t>(functions.front().front());

  std::vector<uint32_t> words(module.words.begin(), module.words.begin() + first_code);
  for (const Places& function : functions) {
    if (is_proven(draft, function)) {
      copy_as_unreachable(draft, function, words);
    } else {
      check_blocks(draft, function);
      copy(draft, function, words);
    }
  }
  if (words[kBoundWord] == draft.bound()) return std::nullopt;
  return words;
}

}  // namespace kiln::spirv
