// Reads the parts of a thread's payload that are not simply a word for each lane.

#include "compiler_core/targets/intel/codegen/expansion.h"

namespace kiln::intel::codegen {
namespace {

// Eight numbers of four bits, the first lowest. Sixteen channels read them twice.
constexpr Operand digits(uint32_t packed) { return Operand::immediate(Type::kV, packed); }
constexpr uint32_t kCounting = 0x76543210;

void keep_subnormals(Expansion& out) {
  constexpr uint32_t kOfAllWidths = 0x4c0;
  const Operand control = Operand::in(File::kControl, 0, Type::kUD);
  Instruction set =
      Instruction(Opcode::kOr).unmasked().to(control).from(control, Operand::ud(kOfAllWidths));
  set.switch_thread = out.generation() == Generation::kGen9;
  out.emit(set);
}

void find_shared_memory(Expansion& out) {
  const Operand state = Operand::in(File::kState, 0, Type::kUD).element(1).as(Type::kUW);
  out.emit(
      Instruction(Opcode::kMov).unmasked().to(state).from(Operand::grf(0, Type::kUW).element(1)));
}

// Exchanges the middle two of a bank's four registers.
void sort_barycentrics(Expansion& out, const Term& pair) {
  if (out.width() < kBankLanes) return;
  const auto move = [&](Operand to, Operand from) {
    out.emit(Instruction(Opcode::kMov, kRegisterWords).unmasked().to(to).from(from));
  };
  for (const Slice slice : out.slices()) {
    const unsigned first = out.locate(pair, slice).number;
    move(out.staging(0), Operand::grf(first + 1));
    move(Operand::grf(first + 1), Operand::grf(first + 2));
    move(Operand::grf(first + 2), out.staging(0));
  }
}

void number_lanes(Expansion& out, const Term& result) {
  const Operand counted = out.staging(0, Type::kUW);
  out.emit(
      Instruction(Opcode::kMov, kRegisterWords).unmasked().to(counted).from(digits(kCounting)));
  for (const Slice slice : out.slices(kRegisterWords)) {
    out.emit(slice.instruction(Opcode::kAdd)
                 .to(out.locate(result, slice))
                 .from(counted, Operand::uw(slice.first)));
  }
}

// Combines a source that neighbouring lanes share with a digit for each lane. That needs packed
// 16-bit results, which a second instruction then widens.
struct Spread {
  Opcode opcode;
  Region region;
  uint32_t digits;
  uint16_t mask = 0;
};

void spread(Expansion& out, const Step& step, const Spread& how) {
  const Operand packed = out.staging(0, Type::kUW);
  for (const Slice slice : out.slices()) {
    out.emit(slice.instruction(how.opcode)
                 .unmasked()
                 .to(packed)
                 .from(out.locate(step.operands[0], slice).with(how.region), digits(how.digits)));
    out.emit(slice.instruction(how.mask == 0 ? Opcode::kMov : Opcode::kAnd)
                 .to(out.locate(step.results[0], slice))
                 .from(packed, how.mask == 0 ? Operand() : Operand::uw(how.mask)));
  }
}

// The hardware follows the addresses of disabled channels too, so all are set first.
void read_indexed(Expansion& out, const Step& step) {
  const Slice slice = out.slices()[0];
  const Operand base = Operand::uw(out.locate(step.operands[0], slice).byte_address());
  out.emit(slice.instruction(Opcode::kMov).unmasked().to(Operand::address(0)).from(base));
  out.emit(slice.instruction(Opcode::kAdd)
               .to(Operand::address(0))
               .from(out.locate(as(Type::kUW, step.operands[1]), slice), base));
  out.emit(slice.instruction(Opcode::kMov)
               .to(out.locate(step.results[0], slice))
               .from(Operand::indirect(0, 0, Type::kUD).with({Region::kAddressPerRow, 1, 0})));
}

}  // namespace

void expand_payload_op(Expansion& out, const Step& step) {
  constexpr Region kCornerOfSubspan = {2, 4, 0};
  constexpr Region kByteOfGroup = {1, 8, 0};
  switch (static_cast<PayloadOp>(step.detail.bits)) {
    case PayloadOp::kKeepSubnormals: return keep_subnormals(out);
    case PayloadOp::kFindSharedMemory: return find_shared_memory(out);
    case PayloadOp::kRoom: return;
    case PayloadOp::kSortBarycentrics: return sort_barycentrics(out, step.operands[0]);
    case PayloadOp::kLane: return number_lanes(out, step.results[0]);
    case PayloadOp::kPixelX: return spread(out, step, {Opcode::kAdd, kCornerOfSubspan, 0x10101010});
    case PayloadOp::kPixelY: return spread(out, step, {Opcode::kAdd, kCornerOfSubspan, 0x11001100});
    case PayloadOp::kBitOfLane:
      return spread(out, step, {Opcode::kShr, kByteOfGroup, kCounting, 1});
    case PayloadOp::kNibbleOfSubspan:
      return spread(out, step, {Opcode::kShr, kByteOfGroup, 0x44440000, 15});
    case PayloadOp::kIndexed: return read_indexed(out, step);
  }
}

}  // namespace kiln::intel::codegen
