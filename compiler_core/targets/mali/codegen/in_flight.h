// The messages that may not have finished at some point of a program, and what must wait for them.

#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "compiler_core/targets/mali/codegen/runs.h"

namespace kiln::mali::codegen {

// A bit for each slot.
using Slots = uint8_t;

// What an instruction or a clause does, as far as waiting goes.
struct Footprint {
  RegisterMask reads = 0;
  RegisterMask writes = 0;
  RegisterMask stages = 0;
  Effect effect = Effect::kNone;
  // Its own, if it is a message in a general slot.
  Slots slot = 0;
  bool is_varying = false;
  bool is_barrier = false;
  // What it waits for whatever is in flight.
  Slots before = 0;
  Slots after = 0;
};

template <unsigned kSlots>
class MessagesInFlight {
 public:
  Slots busy() const { return busy_; }
  Slots varyings() const { return varyings_; }
  RegisterMask staged() const {
    RegisterMask all = 0;
    for (const RegisterMask registers : staged_) all |= registers;
    return all;
  }

  // Those that must finish first.
  Slots hazards(const Footprint& footprint) const {
    Slots slots = footprint.before | holding(written_, footprint.reads | footprint.writes);
    if (footprint.effect == Effect::kLoads) slots |= stores_;
    if (footprint.effect == Effect::kStores) slots |= stores_ | loads_;
    // Each varying load writes the sample position to a hidden register.
    if (footprint.is_varying) slots |= varyings_;
    if (footprint.is_barrier) slots |= busy_;
    return slots;
  }
  // Those that may still read any of these registers.
  Slots staging(RegisterMask registers) const { return holding(staged_, registers); }

  void issue(const Footprint& footprint) {
    if (footprint.slot == 0) return;
    const unsigned slot = std::countr_zero(footprint.slot);
    written_[slot] |= footprint.writes;
    staged_[slot] |= footprint.stages;
    busy_ |= footprint.slot;
    if (footprint.effect == Effect::kLoads) loads_ |= footprint.slot;
    if (footprint.effect == Effect::kStores) stores_ |= footprint.slot;
    if (footprint.is_varying) varyings_ |= footprint.slot;
  }

  void wait(Slots slots) {
    if (slots == 0) return;
    for (unsigned slot = 0; slot < kSlots; ++slot) {
      if ((slots >> slot & 1U) != 0) written_[slot] = staged_[slot] = 0;
    }
    for (Slots* kind : {&busy_, &loads_, &stores_, &varyings_}) *kind &= ~slots;
  }
  // Only until every message has read its staging registers.
  void wait_for_staging() { staged_ = {}; }

  // Whether that added anything.
  bool include(const MessagesInFlight& other) {
    const MessagesInFlight before = *this;
    for (unsigned slot = 0; slot < kSlots; ++slot) {
      written_[slot] |= other.written_[slot];
      staged_[slot] |= other.staged_[slot];
    }
    busy_ |= other.busy_;
    loads_ |= other.loads_;
    stores_ |= other.stores_;
    varyings_ |= other.varyings_;
    return *this != before;
  }

  bool operator==(const MessagesInFlight&) const = default;

 private:
  using BySlot = std::array<RegisterMask, kSlots>;

  static Slots holding(const BySlot& masks, RegisterMask registers) {
    Slots slots = 0;
    for (unsigned slot = 0; slot < kSlots; ++slot) {
      if ((masks[slot] & registers) != 0) slots |= 1U << slot;
    }
    return slots;
  }

  BySlot written_{};
  BySlot staged_{};
  Slots busy_ = 0;
  Slots loads_ = 0;
  Slots stores_ = 0;
  Slots varyings_ = 0;
};

}  // namespace kiln::mali::codegen
