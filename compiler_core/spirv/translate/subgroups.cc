// Operations across a subgroup. One has at most 32 lanes, so only a ballot's first word matters.

#include "compiler_core/spirv/names.h"
#include "compiler_core/spirv/translate/instructions.h"
#include "compiler_core/spirv/translate/system_values.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;
using spv::GroupOperation;

constexpr uint32_t kMaxLanes = 32;
constexpr uint32_t kQuadLanes = 4;

// In the order of their opcodes, from OpGroupNonUniformIAdd to OpGroupNonUniformLogicalXor.
constexpr std::array kCombiners = {Op::kIadd, Op::kFadd, Op::kImul, Op::kFmul, Op::kSmin, Op::kUmin,
                                   Op::kFmin, Op::kSmax, Op::kUmax, Op::kFmax, Op::kIand, Op::kIor,
                                   Op::kIxor, Op::kIand, Op::kIor,  Op::kIxor};
static_assert(kCombiners.size() ==
              index_of(OpGroupNonUniformLogicalXor) - index_of(OpGroupNonUniformIAdd) + 1);

// The validator checks few of these instructions' operands, so the accessors do.
class SubgroupOp {
 public:
  SubgroupOp(Frame& frame, Instruction instruction, size_t first_operand)
      : frame_(frame), b_(frame.b), instruction_(instruction), first_(first_operand) {}

  Value build() {
    switch (instruction_.op()) {
      case OpGroupNonUniformElect: return b_.ieq(lane(), first_lane(lane()));
      case OpSubgroupAnyKHR:
      case OpGroupNonUniformAny: return any(predicate());
      case OpSubgroupAllKHR:
      case OpGroupNonUniformAll: return b_.inot(any(b_.inot(predicate())));
      case OpSubgroupAllEqualKHR:
      case OpGroupNonUniformAllEqual: return all_equal(operand(0));
      case OpSubgroupBallotKHR:
      case OpGroupNonUniformBallot:
        return with_components(b_, b_.emit(Op::kBallot, ir::kI32, {predicate()}), 4);
      case OpGroupNonUniformInverseBallot: return ballot_bit(lane());
      case OpGroupNonUniformBallotBitExtract: return ballot_bit(integer(1));
      case OpGroupNonUniformBallotBitCount: return as_result(count_ballot());
      case OpGroupNonUniformBallotFindLSB: return as_result(b_.find_lsb(live_ballot(0)));
      case OpGroupNonUniformBallotFindMSB: return as_result(b_.find_msb(live_ballot(0)));
      case OpSubgroupFirstInvocationKHR:
      case OpGroupNonUniformBroadcastFirst: return first_lane(operand(0));
      case OpSubgroupReadInvocationKHR:
      case OpGroupNonUniformBroadcast:
      case OpGroupNonUniformShuffle: return shuffle(integer(1));
      case OpGroupNonUniformShuffleXor: return shuffle(b_.ixor(lane(), integer(1)));
      case OpGroupNonUniformShuffleUp: return shuffle(b_.isub(lane(), integer(1)));
      case OpGroupNonUniformShuffleDown: return shuffle(b_.iadd(lane(), integer(1)));
      case OpGroupNonUniformQuadBroadcast:
        return shuffle(b_.ior(b_.iand(lane(), b_.i32(-kQuadLanes)), integer(1)));
      // The directions are horizontal, vertical and diagonal.
      case OpGroupNonUniformQuadSwap:
        return shuffle(b_.ixor(lane(), b_.iadd(integer(1), b_.i32(1))));
      case OpGroupNonUniformRotateKHR: return rotate();
      default: return reduce();
    }
  }

 private:
  void require(bool condition) const {
    if (!condition) refuse_invalid(name_of(instruction_.op()) + " has a wrong operand");
  }
  bool has_operand(size_t position) const { return first_ + position < instruction_.size(); }
  Value operand(size_t position) {
    const Id id = instruction_.id(first_ + position);
    const Type::Kind kind = frame_.type_of(id).kind;
    require(kind == Type::Kind::kScalar || kind == Type::Kind::kVector);
    return frame_.value(id);
  }
  Value predicate() {
    const Value value = operand(0);
    require(b_.type(value) == ir::kBool);
    return value;
  }
  // Of a vector, the first component.
  Value integer(size_t position) {
    const Value value = b_.extract(operand(position), 0);
    require(ir::is_int(scalar_of(b_, value)));
    return b_.uresize(Scalar::kI32, value);
  }
  uint32_t cluster_size(size_t position) const {
    require(has_operand(position));
    const uint64_t size = frame_.constant(instruction_.id(first_ + position));
    require(std::has_single_bit(size));
    return std::min<uint64_t>(size, kMaxLanes);
  }
  Value as_result(Value count) {
    const Scalar scalar = frame_.result_type(instruction_).scalar();
    require(ir::is_int(scalar));
    return b_.uresize(scalar, count);
  }

  Value lane() { return b_.system_value(exec::Builtin::kLane); }
  Value any(Value condition) { return b_.emit(Op::kAnyLane, ir::kBool, {condition}); }
  Value first_lane(Value value) { return b_.emit(Op::kFirstLane, b_.type(value), {value}); }
  Value shuffle(Value from) {
    const Value value = operand(0);
    return b_.emit(Op::kShuffle, b_.type(value), {value, from});
  }

  Value all_equal(Value value) {
    const Exactly exactly(b_);
    const Scalar scalar = scalar_of(b_, value);
    const Op differ = scalar == Scalar::kBool ? Op::kIxor
                      : ir::is_float(scalar)  ? Op::kFne
                                              : Op::kIne;
    return b_.inot(any(fold_components(b_, Op::kIor, b_.alu(differ, {value, first_lane(value)}))));
  }

  Value ballot_bit(Value index) {
    return b_.ine(b_.iand(b_.ushr(integer(0), index), b_.i32(1)), b_.i32(0));
  }
  Value live_ballot(size_t position) { return b_.iand(integer(position), all_lanes(b_)); }

  Value count_ballot() {
    const auto operation = instruction_.as<GroupOperation>(first_);
    if (operation == GroupOperation::Reduce) return b_.bit_count(live_ballot(1));
    const spv::BuiltIn lanes = scan_of(operation) == ir::Scan::kInclusive
                                   ? spv::BuiltIn::SubgroupLeMask
                                   : spv::BuiltIn::SubgroupLtMask;
    return b_.bit_count(b_.iand(integer(1), lane_mask(b_, lanes)));
  }

  Value rotate() {
    const Value size =
        has_operand(2) ? b_.i32(cluster_size(2)) : b_.system_value(exec::Builtin::kSubgroupSize);
    const Value within = b_.isub(size, b_.i32(1));
    return shuffle(
        b_.ior(b_.iand(b_.iadd(lane(), integer(1)), within), b_.iand(lane(), b_.inot(within))));
  }

  ir::Scan scan_of(GroupOperation operation) const {
    if (operation == GroupOperation::InclusiveScan) return ir::Scan::kInclusive;
    require(operation == GroupOperation::ExclusiveScan);
    return ir::Scan::kExclusive;
  }

  Value reduce() {
    const Value value = operand(1);
    ir::Reduction reduction{
        kCombiners[index_of(instruction_.op()) - index_of(OpGroupNonUniformIAdd)]};
    const Scalar scalar = scalar_of(b_, value);
    const ir::Signature signature = ir::info_of(reduction.combine).signature;
    require(ir::is_float(scalar) == (signature == ir::Signature::kFloats));
    require((scalar == Scalar::kBool) == (instruction_.op() >= OpGroupNonUniformLogicalAnd));

    const auto operation = instruction_.as<GroupOperation>(first_);
    if (operation == GroupOperation::ClusteredReduce) {
      const uint32_t size = cluster_size(2);
      if (size == 1) return value;
      reduction.cluster = size % kMaxLanes;
    } else if (operation != GroupOperation::Reduce) {
      reduction.scan = scan_of(operation);
    }
    return b_.emit(Op::kReduce, b_.type(value), {value}, reduction);
  }

  Frame& frame_;
  Builder& b_;
  Instruction instruction_;
  size_t first_;
};

}  // namespace

bool translate_subgroup(Frame& frame, Instruction instruction) {
  constexpr spv::Op kUnscoped[] = {OpSubgroupBallotKHR,   OpSubgroupFirstInvocationKHR,
                                   OpSubgroupAllKHR,      OpSubgroupAnyKHR,
                                   OpSubgroupAllEqualKHR, OpSubgroupReadInvocationKHR};
  const spv::Op op = instruction.op();
  const bool has_scope = (op >= OpGroupNonUniformElect && op <= OpGroupNonUniformQuadSwap) ||
                         op == OpGroupNonUniformRotateKHR;
  if (!has_scope && std::ranges::count(kUnscoped, op) == 0) return false;
  if (has_scope && frame.constant(instruction.id(3)) != index_of(spv::Scope::Subgroup)) {
    refuse_unsupported(name_of(op) + " is supported only with the scope Subgroup");
  }
  frame.define(instruction.id(2), SubgroupOp(frame, instruction, has_scope ? 4 : 3).build());
  return true;
}

}  // namespace kiln::spirv::to_ir
