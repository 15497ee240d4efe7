#include "compiler_core/targets/intel/codegen/stretches.h"

#include <algorithm>
#include <span>
#include <utility>

#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel::codegen {
namespace {

// Up to this many instructions are predicated. An if and its endif take about as long.
constexpr uint32_t kMostPredicated = 8;

Predication opposite(Predication when) {
  when.is_inverted = !when.is_inverted;
  return when;
}

// One stretch for each block and each loop. A continue goes forward, to the latch.
std::vector<Stretch> lay_out(const backend::Program& program, const Expanded& expanded) {
  const auto& blocks = program.blocks;
  std::vector<bool> is_header(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (const backend::BlockId to : blocks[i].successors()) {
      if (backend::index_of(to) <= i) is_header[backend::index_of(to)] = true;
    }
  }

  std::vector<Stretch> stretches;
  std::vector<uint32_t> places(blocks.size());
  std::vector<size_t> open_headers;
  for (size_t i = 0; i < blocks.size(); ++i) {
    places[i] = stretches.size();
    const Run& run = expanded.runs[i];
    stretches.emplace_back();
    if (run.begin != run.end) stretches.back().code.push_back({run.begin, run.end});
    if (is_header[i]) open_headers.push_back(i);
    const uint32_t next_depth = i + 1 < blocks.size() ? blocks[i + 1].loop_depth : 0;
    for (; !open_headers.empty() && blocks[open_headers.back()].loop_depth > next_depth;
         open_headers.pop_back()) {
      stretches[places[open_headers.back()]].latch = stretches.size();
      stretches.push_back({.target = places[open_headers.back()], .is_latch = true});
    }
  }

  // A branch's first successor is the next block.
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].successors().empty()) continue;
    Stretch& stretch = stretches[places[i]];
    const uint32_t to = backend::index_of(blocks[i].successors().back());
    stretch.target = to <= i ? stretches[places[to]].latch : places[to];
    if (blocks[i].successor_count == 2) stretch.when = opposite(expanded.runs[i].branch);
  }
  return stretches;
}

class Simplifier {
 public:
  Simplifier(std::vector<Stretch> stretches, std::span<const Instruction> code,
             Generation generation)
      : all_(std::move(stretches)),
        code_(code),
        may_cross_(generation != Generation::kGen7),
        entries_(all_.size()),
        links_(all_.size()) {}

  std::vector<Stretch> run() && {
    thread_jumps(drop_needless_jumps());
    link_reached();
    for (uint32_t at = 0; at < all_.size(); at = next(at)) {
      while (is_conditional(at) && (absorb_first_arm(at) || absorb_second_arm(at))) {
      }
      if (is_conditional(at)) fold_into_latch(at);
    }
    return compacted();
  }

 private:
  struct Link {
    uint32_t previous = 0;
    uint32_t next = 0;
  };

  uint32_t next(uint32_t at) const { return links_[at].next; }
  bool bounds_loop(uint32_t at) const { return all_[at].is_latch || all_[at].latch; }
  bool is_conditional(uint32_t at) const {
    return all_[at].target && !all_[at].always_jumps() && !all_[at].is_latch;
  }

  bool is_void(uint32_t at) const {
    return all_[at].code.empty() && !all_[at].target && !all_[at].latch && at + 1 < all_.size();
  }

  // Drops those that go no further than falling through would. Gives the places where the second
  // arm of an if may end.
  std::vector<bool> drop_needless_jumps() {
    std::vector<uint32_t> ends(all_.size());
    std::vector<bool> ends_arm(all_.size());
    for (uint32_t at = all_.size(); at-- > 0;) {
      Stretch& stretch = all_[at];
      if (stretch.target && !stretch.is_latch) {
        const uint32_t end = ends[*stretch.target];
        if (end == ends[at + 1]) {
          stretch = {.code = std::move(stretch.code), .latch = stretch.latch};
        } else if (stretch.always_jumps() && !all_[end].is_latch) {
          ends_arm[*stretch.target] = true;
        }
      }
      ends[at] = is_void(at) ? ends[at + 1] : at;
    }
    return ends_arm;
  }

  // Leads jumps past stretches that have nothing to do, unless that would keep them from nesting.
  void thread_jumps(const std::vector<bool>& ends_arm) {
    std::vector<uint32_t> ends(all_.size());
    for (uint32_t at = all_.size(); at-- > 0;) {
      Stretch& stretch = all_[at];
      ends[at] = is_void(at) && !ends_arm[at] ? ends[at + 1] : at;
      if (stretch.is_latch || !stretch.target) continue;
      stretch.target = ends[*stretch.target];
      // A break can go only to just after its loop.
      const bool only_jumps = stretch.code.empty() && stretch.always_jumps() && !stretch.latch;
      if (may_cross_ && only_jumps && at != 0 && !all_[at - 1].is_latch && !ends_arm[at])
        ends[at] = *stretch.target;
    }
  }

  void link_reached() {
    uint32_t last = 0;
    for (uint32_t at = 0; at < all_.size(); ++at) {
      const Stretch& stretch = all_[at];
      const bool is_reached = entries_[at] != 0 || (!all_[last].always_jumps() && !is_void(at));
      if (at != 0 && !is_reached && !bounds_loop(at)) continue;
      links_[last].next = at;
      links_[at] = {last, static_cast<uint32_t>(all_.size())};
      last = at;
      if (stretch.target && !stretch.is_latch) ++entries_[*stretch.target];
    }
  }

  void unlink(uint32_t at) {
    links_[links_[at].previous].next = next(at);
    links_[next(at)].previous = links_[at].previous;
  }

  void set_jump(uint32_t at, std::optional<uint32_t> target, Predication when) {
    Stretch& stretch = all_[at];
    if (stretch.target) --entries_[*stretch.target];
    if (target == next(at)) target.reset();
    if (target) ++entries_[*target];
    stretch.target = target;
    stretch.when = target ? when : Predication();
    if (const uint32_t after = next(at); entries_[after] == 0 && is_void(after)) unlink(after);
  }

  // Moves an arm's code to the end of a stretch, which then goes on as the arm did.
  void move_arm(uint32_t arm, uint32_t to, Predication when) {
    for (const Stretch::Code& code : all_[arm].code) {
      all_[to].code.push_back({code.begin, code.end, when});
    }
    const std::optional<uint32_t> onward = all_[arm].target;
    if (onward) --entries_[*onward];
    unlink(arm);
    set_jump(to, onward.value_or(next(arm)), when);
  }

  // Whether it is short, leaves flags alone, and ends in one way.
  bool can_predicate(uint32_t arm, bool (*is_allowed)(const Instruction&)) const {
    if (bounds_loop(arm) || is_conditional(arm) || next(arm) == all_.size()) return false;
    uint32_t size = 0;
    for (const Stretch::Code& code : all_[arm].code) {
      size += code.end - code.begin;
      if (size > kMostPredicated || code.when.how != Predicate::kNone) return false;
      for (const Instruction& instruction : code_.subspan(code.begin, code.end - code.begin)) {
        if (instruction.predicate != Predicate::kNone ||
            instruction.condition != Condition::kNone ||
            instruction.destination.file == File::kFlag || !is_allowed(instruction)) {
          return false;
        }
      }
    }
    return true;
  }

  // Unmasked arithmetic does no harm where no lane asked for it.
  bool absorb_first_arm(uint32_t at) {
    const uint32_t arm = next(at);
    const auto is_allowed = [](const Instruction& instruction) {
      return !instruction.no_mask ||
             (info(instruction.opcode).is_alu() && !is_indirect(instruction));
    };
    if (entries_[arm] != 0 || next(arm) != all_[at].target || !can_predicate(arm, is_allowed)) {
      return false;
    }
    move_arm(arm, at, opposite(all_[at].when));
    return true;
  }

  // It then runs before the first arm, so it may touch only what is private to its lanes.
  bool absorb_second_arm(uint32_t at) {
    const uint32_t arm = *all_[at].target;
    const uint32_t before = links_[arm].previous;
    const auto is_allowed = [](const Instruction& instruction) {
      return !instruction.no_mask && instruction.opcode == Opcode::kMov;
    };
    if (entries_[arm] != 1 || !all_[before].always_jumps() || all_[before].is_latch ||
        !can_predicate(arm, is_allowed)) {
      return false;
    }
    // If it ends the first arm of an outer if, its jump would cross that one's.
    if (!may_cross_ && all_[arm].target) return false;
    move_arm(arm, at, all_[at].when);
    set_jump(before, all_[before].target, {});
    return true;
  }

  // A break that comes last in its loop is the opposite of the latch's jump.
  void fold_into_latch(uint32_t at) {
    const uint32_t latch = next(at);
    if (!all_[latch].is_latch || entries_[latch] != 0 || all_[at].target != next(latch)) return;
    all_[latch].when = opposite(all_[at].when);
    set_jump(at, std::nullopt, {});
  }

  static bool is_indirect(const Instruction& instruction) {
    return instruction.sources[0].file == File::kIndirect;
  }

  std::vector<Stretch> compacted() {
    std::vector<uint32_t> places(all_.size());
    std::vector<Stretch> kept;
    for (uint32_t at = 0; at < all_.size(); at = next(at)) {
      places[at] = kept.size();
      kept.push_back(std::move(all_[at]));
    }
    for (Stretch& stretch : kept) {
      if (stretch.target) stretch.target = places[*stretch.target];
      if (stretch.latch) stretch.latch = places[*stretch.latch];
    }
    return kept;
  }

  std::vector<Stretch> all_;
  const std::span<const Instruction> code_;
  const bool may_cross_;
  // How many forward jumps lead to each.
  std::vector<uint32_t> entries_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Stretch> find_stretches(const backend::Program& allocated, const Expanded& expanded,
                                    Generation generation) {
  return Simplifier(lay_out(allocated, expanded), expanded.code, generation).run();
}

}  // namespace kiln::intel::codegen
