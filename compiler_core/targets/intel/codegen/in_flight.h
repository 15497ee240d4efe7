// What Gen12 may still be reading and writing at a point in a program.
//
// In-order instructions go down one pipe, and a distance waits for one of them and all before it.
// A send or a math instruction finishes when it will, and is waited for by its token.
//
// An instruction with no channel enabled is dropped along with its waits. That befalls one half of
// a thread, or all of it where two fused EUs take a branch together (Wa_1407528679). So there are
// three views: what each 16 channels can count on, and what a NoMask instruction can.

#pragma once

#include <array>
#include <cstdint>

#include "compiler_core/targets/intel/isa/footprint.h"

namespace kiln::intel {

using TokenSet = uint16_t;

struct Waits {
  uint8_t distance = 0;
  TokenSet sources = 0;  // Tokens whose holders must have read their sources.
  TokenSet results = 0;  // Tokens whose holders must be done.
};

enum class View : uint8_t { kLowerHalf, kUpperHalf, kUnmasked };

using ViewSet = uint8_t;
constexpr ViewSet only(View view) { return 1U << static_cast<unsigned>(view); }
inline constexpr ViewSet kAllViews =
    only(View::kLowerHalf) | only(View::kUpperHalf) | only(View::kUnmasked);

// A superset of some extents.
struct Touched {
  __uint128_t registers = 0;
  uint8_t dwords = 0;  // Within any of those registers. It keeps scalars apart.
  uint16_t files = 0;  // A bit for each File of architecture registers.

  Touched() = default;
  explicit Touched(const Extent& extent);
  explicit Touched(const Footprint& footprint);

  void add(const Touched& other) {
    registers |= other.registers;
    dwords |= other.dwords;
    files |= other.files;
  }
  bool overlaps(const Touched& other) const {
    return ((registers & other.registers) != 0 && (dwords & other.dwords) != 0) ||
           (files & other.files) != 0;
  }
  bool operator==(const Touched&) const = default;
};

// What one instruction touches.
struct Access {
  Footprint each_read;
  Touched read;
  Touched written;
  bool unordered;
  bool no_mask;

  explicit Access(const Instruction& instruction);
};

class InFlight {
 public:
  Waits needed_by(const Access& access, View view) const;
  void wait(const Waits& waits, ViewSet views);

  void issue_in_order(const Access& access);
  // The token's last holder stays in flight until it is waited for.
  void issue_with_token(const Access& access, unsigned token);

  // Where channels may come back on. A NoMask send issues even while all are off, and then the
  // masked instructions that waited for it have been dropped.
  void wake_channels();

  TokenSet busy_tokens() const { return views_[0].reading | views_[0].writing; }

  // Returns whether that added anything.
  bool merge(const InFlight& other);

 private:
  // An in-order instruction is done once this many more have been issued.
  static constexpr unsigned kPipeDepth = 10;

  struct Use {
    Touched read;
    Touched written;
    bool operator==(const Use&) const = default;
  };
  struct Pending {
    std::array<__uint128_t, kTokenCount> read{};
    std::array<__uint128_t, kTokenCount> written{};
    TokenSet reading = 0;  // Those for which `read` is not empty.
    TokenSet writing = 0;
    unsigned depth = 0;  // How many of the latest in-order instructions may not be done.
  };

  // 0 is the latest.
  const Use& in_pipe(unsigned age) const { return pipe_[(latest_ + age) % pipe_.size()]; }
  Use& in_pipe(unsigned age) { return pipe_[(latest_ + age) % pipe_.size()]; }
  unsigned distance_needed_by(const Access& access, unsigned depth) const;
  void hold(unsigned token, __uint128_t read, __uint128_t written);

  std::array<Use, 16> pipe_;
  unsigned latest_ = 0;
  std::array<Pending, 3> views_;
  // Those that a NoMask instruction may still hold.
  TokenSet unmasked_holders_ = 0;
};

}  // namespace kiln::intel
