#include "client/report/pairing.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace kiln::report {
namespace {

// The rest would take most of a large report's memory.
v1::Cost shown_part_of(const v1::Cost& whole) {
  v1::Cost cost;
  cost.mutable_shader()->set_label(whole.shader().label());
  cost.set_entry(whole.entry());
  cost.set_stage(whole.stage());
  cost.set_outcome(whole.outcome());
  if (whole.has_stats()) *cost.mutable_stats() = whole.stats();
  if (!whole.message().empty()) cost.set_message(whole.message());
  return cost;
}

// Nothing unless the label is a captured stage's: FILE#HASH-STAGE.
std::optional<cache::Digest> use_of(const v1::Cost& cost) {
  constexpr size_t kHashDigits = 16;
  v1::Shader shader = cost.shader();
  std::string& label = *shader.mutable_label();
  const size_t hash = label.rfind('#') + 1;
  if (hash == 0 || label.find('-', hash) != hash + kHashDigits ||
      !std::ranges::all_of(label.substr(hash, kHashDigits), absl::ascii_isxdigit)) {
    return std::nullopt;
  }
  label.erase(hash, kHashDigits);
  shader.clear_module_sha256();
  return cache::Digest::of(shader.SerializeAsString());
}

}  // namespace

void Pairing::add(const v1::Cost& cost, Side side) {
  const Name name{cost.shader().label(), cost.entry(), cost.stage()};
  Entry& entry = entries_[{name, seen_[static_cast<size_t>(side)][name]++}];
  (side == Side::kBefore ? entry.shader.before : entry.shader.after) = shown_part_of(cost);
  entry.use = use_of(cost);
  if (entry.use) {
    entry.use_and_module =
        cache::Digest::of_joined({entry.use->view(), cost.shader().module_sha256()});
  }
}

void Pairing::pair_by(std::optional<cache::Digest> Entry::* likeness) {
  struct Alike {
    std::vector<Shader*> removed;
    std::vector<Shader*> added;
  };
  std::map<cache::Digest, Alike> groups;
  for (auto& [name, entry] : entries_) {
    Shader& shader = entry.shader;
    if (!(entry.*likeness) || shader.before.has_value() == shader.after.has_value()) continue;
    Alike& group = groups[*(entry.*likeness)];
    (shader.before ? group.removed : group.added).push_back(&shader);
  }
  for (auto& [digest, group] : groups) {
    if (group.removed.size() != 1 || group.added.size() != 1) continue;
    std::swap(group.added.front()->before, group.removed.front()->before);
  }
}

std::vector<Shader> Pairing::take() {
  pair_by(&Entry::use_and_module);
  pair_by(&Entry::use);
  std::vector<Shader> shaders;
  shaders.reserve(entries_.size());
  for (auto& [name, entry] : entries_) {
    if (entry.shader.before || entry.shader.after) shaders.push_back(std::move(entry.shader));
  }
  return shaders;
}

}  // namespace kiln::report
