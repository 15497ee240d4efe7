// Copies the decorations of each group to its targets, so that nothing later knows of groups.

#include <absl/container/flat_hash_map.h>

#include "compiler_core/spirv/limits.h"
#include "compiler_core/spirv/normalise/steps.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;

// `target` is an id, or an id and a member's number.
void copy_decoration(Draft& draft, Place decoration, std::vector<uint32_t> target) {
  spv::Op op = draft[decoration].op();
  if (target.size() == 2) op = op == OpDecorateString ? OpMemberDecorateString : OpMemberDecorate;
  const std::span<const uint32_t> operands = draft[decoration].words_from(2);
  target.insert(target.end(), operands.begin(), operands.end());
  draft.sections.decorations.push_back(draft.append(op, target));
}

}  // namespace

void expand_decoration_groups(Draft& draft) {
  const auto is_group = [&](Id id) { return draft.definition_of(id).op() == OpDecorationGroup; };
  absl::flat_hash_map<Id, Places> groups;
  std::erase_if(draft.sections.decorations, [&](Place place) {
    const Id target = draft[place].id(1);
    if (is_group(target)) groups[target].push_back(place);
    return is_group(target);
  });

  size_t copies = 0;
  for (const Place use : std::exchange(draft.sections.group_decorations, {})) {
    const Id group = draft[use].id(1);
    if (!is_group(group)) refuse_invalid(draft.describe(group) + " is not a decoration group");
    const size_t target_words = draft[use].op() == OpGroupMemberDecorate ? 2 : 1;
    copies += (draft[use].size() - 2) / target_words * groups[group].size();
    if (copies > kMaxGroupedDecorations) {
      refuse_over_limit("groups stand for more than " + std::to_string(kMaxGroupedDecorations) +
                        " decorations");
    }
    for (size_t i = 2; i < draft[use].size(); i += target_words) {
      for (const Place decoration : groups[group]) {
        const std::span<const uint32_t> target = draft[use].words().subspan(i, target_words);
        copy_decoration(draft, decoration, {target.begin(), target.end()});
      }
    }
  }
}

}  // namespace kiln::spirv
