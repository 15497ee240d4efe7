// Sweeps the program for what each instruction must wait for, until what its loops carry round has
// settled. Then it fits those waits into the instructions, and into syncs where they do not fit.

#include "compiler_core/targets/intel/codegen/scoreboard.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler_core/targets/intel/codegen/in_flight.h"
#include "compiler_core/targets/intel/codegen/insertions.h"
#include "compiler_core/targets/intel/codegen/workarounds.h"

namespace kiln::intel {
namespace {

// A wait may move up this many instructions to find room, which costs at most as many issue slots.
constexpr size_t kHoistLimit = 4;
// From this many tokens, one sync with a mask is shorter than one for each.
constexpr int kTokensForMask = 3;
constexpr unsigned kHalfChannels = 16;

uint8_t lowest(TokenSet tokens) { return std::countr_zero(tokens); }

class Scoreboard {
 public:
  explicit Scoreboard(std::vector<Instruction>& program)
      : program_(program), points_(program.size() + 1) {}

  void run() {
    find_flow();
    for (size_t start = 0; start < program_.size();) start = sweep(start);
    for (size_t i = 0; i < program_.size(); ++i) place_waits(i);
    syncs_.apply(program_);
  }

 private:
  static constexpr uint32_t kNoArrivals = ~0U;

  struct Point {
    Waits waits;
    // For the target of a jump, or what follows a loop: an index in `arrivals_`.
    uint32_t arrivals = kNoArrivals;
    // How many jumps pass over it.
    int32_t spans = 0;
  };

  // What may be in flight where ways meet.
  struct Arrivals {
    InFlight state;
    // Since the code from there to the next such place was last swept.
    bool has_grown = true;

    bool add(const InFlight& more) {
      const bool grows = state.merge(more);
      has_grown |= grows;
      return grows;
    }
  };

  void find_flow() {
    uint32_t targets = 0;
    const auto gather_arrivals = [&](size_t index) {
      if (points_.at(index).arrivals == kNoArrivals) points_[index].arrivals = targets++;
    };
    for (size_t i = 0; i < program_.size(); ++i) {
      if (!program_[i].no_mask) {
        width_ = std::max<unsigned>(width_, program_[i].channel_offset + program_[i].channels);
      }
      for_each_jump(program_[i], [&](size_t target) {
        gather_arrivals(target);
        if (target <= i) gather_arrivals(i + 1);
        ++points_[std::min(i, target)].spans;
        --points_[std::max(i, target)].spans;
      });
    }
    for (size_t i = 1; i < points_.size(); ++i) points_[i].spans += points_[i - 1].spans;
    arrivals_.resize(targets);
  }

  static View view_of(const Instruction& instruction) {
    if (instruction.no_mask || instruction.channels > kHalfChannels) return View::kUnmasked;
    return instruction.channel_offset < kHalfChannels ? View::kLowerHalf : View::kUpperHalf;
  }

  // Those whose instructions cannot run while this one is dropped. A thread starts with some of its
  // first eight channels.
  ViewSet views_served_by(size_t index) const {
    const Instruction& instruction = program_[index];
    const bool has_first_channels = instruction.channel_offset == 0 && instruction.channels >= 8;
    if (instruction.no_mask || (has_first_channels && points_[index].spans == 0)) return kAllViews;
    if (instruction.channels > kHalfChannels)
      return only(View::kLowerHalf) | only(View::kUpperHalf);
    return instruction.channels >= std::min(width_, kHalfChannels) ? only(view_of(instruction)) : 0;
  }

  // Taking a token waits for its last holder, so a token that must be waited for is free of cost.
  // Others go in turn, which gives the last holder the most time.
  uint8_t choose_token(const Waits& waits, const InFlight& state) {
    if (waits.results != 0) return lowest(waits.results);
    const TokenSet free = std::rotr(static_cast<TokenSet>(~state.busy_tokens()), next_token_);
    const uint8_t token = (next_token_ + std::countr_zero(free)) % kTokenCount;
    next_token_ = (token + 1) % kTokenCount;
    return token;
  }

  void step(size_t index, InFlight& state) {
    Instruction& instruction = program_[index];
    Dependency& own = instruction.dependency;
    const Access access(instruction);
    Waits waits = state.needed_by(access, view_of(instruction));
    if (own.distance != 0) waits.distance = own.distance;
    Waits done = waits;
    if (access.unordered) {
      if (own.use != TokenUse::kSet)
        own = {own.distance, TokenUse::kSet, choose_token(waits, state)};
      const TokenSet token = 1U << own.token;
      done.results |= token;
      waits.results &= ~token;
      waits.sources &= ~token;
    }
    points_[index].waits = waits;
    state.wait(done, views_served_by(index));
    // Branches are left out of distances. If the hardware counts them, that waits for more.
    if (access.unordered) {
      state.issue_with_token(access, own.token);
    } else if (info(instruction.opcode).is_alu()) {
      state.issue_in_order(access);
    }
  }

  // Any branch may fall through, or take either jump. Returns where the next sweep must start.
  // A loop settles before what follows it is swept.
  size_t sweep(size_t start) {
    size_t unsettled = program_.size();
    InFlight state;
    bool is_settled = false;
    for (size_t i = start; i < program_.size(); ++i) {
      if (points_[i].arrivals != kNoArrivals) {
        Arrivals& arrivals = arrivals_[points_[i].arrivals];
        if (!is_settled) arrivals.add(state);
        if (unsettled < i) return unsettled;
        is_settled = !std::exchange(arrivals.has_grown, false);
        if (!is_settled) {
          state = arrivals.state;
          state.wake_channels();
        }
      }
      if (is_settled) continue;
      step(i, state);
      for_each_jump(program_[i], [&](size_t target) {
        if (arrivals_[points_[target].arrivals].add(state) && target <= i)
          unsettled = std::min(unsettled, target);
      });
    }
    return unsettled;
  }

  // Gives the instruction one of the tokens, if its Dependency has room.
  static void absorb(Instruction& instruction, Waits& waits) {
    Dependency& own = instruction.dependency;
    if (own.use != TokenUse::kNone) return;
    const bool result = waits.results != 0;
    TokenSet& tokens = result ? waits.results : waits.sources;
    if (tokens == 0 || (!result && own.distance != 0)) return;
    own.use = result ? TokenUse::kDestination : TokenUse::kSource;
    own.token = lowest(tokens);
    tokens &= tokens - 1;
  }

  void hoist(size_t index, Waits& waits) {
    const ViewSet needed = views_served_by(index) | only(view_of(program_[index]));
    for (size_t i = index; i > 0 && index - i < kHoistLimit; --i) {
      if (points_[i].arrivals != kNoArrivals || !info(program_[i - 1].opcode).is_alu() ||
          is_unordered(program_[i - 1]))
        return;
      if ((views_served_by(i - 1) & needed) == needed) absorb(program_[i - 1], waits);
    }
  }

  void sync_on_mask(size_t index, Sync function, TokenSet& tokens) {
    if (std::popcount(tokens) < kTokensForMask) return;
    syncs_.before(index,
                  Instruction(Opcode::kSync).with(function).from(Operand::ud(tokens)).unmasked());
    tokens = 0;
  }

  void place_waits(size_t index) {
    Instruction& instruction = program_[index];
    Waits waits = points_[index].waits;
    if (instruction.opcode == Opcode::kSync && instruction.sources[0].is_general())
      instruction.sources[0] = Operand::null();
    instruction.dependency.distance = waits.distance;
    absorb(instruction, waits);
    if ((waits.results | waits.sources) == 0) return;
    hoist(index, waits);
    sync_on_mask(index, Sync::kAllWritten, waits.results);
    sync_on_mask(index, Sync::kAllRead, waits.sources);
    while ((waits.results | waits.sources) != 0) {
      Instruction sync = Instruction(Opcode::kSync).unmasked();
      absorb(sync, waits);
      syncs_.before(index, sync);
    }
  }

  std::vector<Instruction>& program_;
  std::vector<Point> points_;
  std::vector<Arrivals> arrivals_;
  unsigned width_ = 0;
  uint8_t next_token_ = 0;
  Insertions syncs_;
};

}  // namespace

void resolve_hazards(std::vector<Instruction>& program, Generation generation) {
  apply_workarounds(program, generation);
  if (generation == Generation::kGen12) Scoreboard(program).run();
}

}  // namespace kiln::intel
