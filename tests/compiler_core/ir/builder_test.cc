#include "compiler_core/ir/builder.h"

#include <gmock/gmock.h>

namespace kiln::ir {
namespace {

using testing::ElementsAre;

class Building : public testing::Test {
 protected:
  explicit Building(Simplification level = Simplification::kFull)
      : b(Types{kI32, kI32, kBool, kF32.widened(3)}, level) {}

  Value param(size_t position) const { return b.function().params(kFunctionScope)[position]; }
  Value load(Visibility visibility) {
    return b.emit(Op::kLoad, kI32, {x, y}, MemoryAccess{.visibility = visibility});
  }

  Builder b;
  const Value x = param(0);
  const Value y = param(1);
  const Value condition = param(2);
  const Value colour = param(3);
};

class BuildingPlainly : public Building {
 protected:
  BuildingPlainly() : Building(Simplification::kNone) {}
};

TEST_F(Building, FoldsConstantsInTheirOwnWidth) {
  EXPECT_EQ(b.iadd(b.constant(kI8, 200), b.constant(kI8, 100)), b.constant(kI8, 44));
  EXPECT_EQ(b.fmul(b.vector({b.f32(1), b.f32(2)}), b.f32(3)), b.vector({b.f32(3), b.f32(6)}));
  EXPECT_EQ(b.slt(b.i32(-1), b.i32(0)), b.boolean(true));
}

TEST_F(Building, SeesThroughVectorsAndSwizzles) {
  EXPECT_EQ(b.extract(b.vector({x, y}), 1), y);
  EXPECT_EQ(b.vector(b.components(colour)), colour);
  const std::array<uint32_t, 3> reversed = {2, 1, 0};
  EXPECT_EQ(b.swizzle(b.swizzle(colour, reversed), reversed), colour);
}

TEST_F(Building, ReinterpretsWithTheLowComponentFirst) {
  const Value halves = b.vector({b.constant(kI16, 0x5678), b.constant(kI16, 0x1234)});
  EXPECT_EQ(b.reinterpret(kI32, halves), b.i32(0x12345678));
  EXPECT_EQ(b.reinterpret(kI16.widened(2), b.i32(0x12345678)), halves);
}

TEST_F(Building, ReusesEqualPureValues) {
  EXPECT_EQ(b.imul(x, y), b.imul(y, x));
  EXPECT_NE(b.isub(x, y), b.isub(y, x));
  EXPECT_EQ(load(Visibility::kReadOnly), load(Visibility::kReadOnly));
  EXPECT_NE(load(Visibility::kPlain), load(Visibility::kPlain));
}

TEST_F(Building, KeepsExactValuesApartFromOthers) {
  const Value loose = b.fmul(colour, colour);
  b.set_exact(true);
  EXPECT_NE(b.fmul(colour, colour), loose);
}

TEST_F(Building, ReusesOnlyWhatIsInScope) {
  const Value outer = b.iadd(x, y);
  b.begin_if(condition);
  EXPECT_EQ(b.iadd(x, y), outer);
  const Value first = b.imul(x, y);
  const Value constant = b.i32(12345);
  b.begin_else();
  const Value second = b.imul(x, y);
  b.end();
  EXPECT_NE(second, first);
  EXPECT_THAT(b.imul(x, y), testing::Not(testing::AnyOf(first, second)));
  EXPECT_EQ(b.i32(12345), constant);
}

TEST_F(Building, KeepsItsScopesWhileItsTableGrows) {
  constexpr uint32_t kCount = 2000;
  const auto sums = [&](Value base) {
    Values values;
    for (uint32_t i = 1; i <= kCount; ++i) values.push_back(b.iadd(base, b.i32(i)));
    return values;
  };
  const Values outer = sums(x);
  b.begin_if(condition);
  const Values inner = sums(y);
  b.end();
  EXPECT_EQ(sums(x), outer);
  for (const Value again : sums(y)) ASSERT_GT(again, inner.back());
}

TEST_F(Building, NeverMergesWhatDependsOnTheActiveLanes) {
  const auto ballot = [&] { return b.emit(Op::kBallot, kI32, {condition}); };
  const auto slope = [&] { return b.emit(Op::kDerive, b.type(colour), {colour}, Derivative{}); };
  const auto first = [&] { return b.emit(Op::kFirstLane, kI32, {x}); };
  EXPECT_NE(ballot(), ballot());
  EXPECT_NE(slope(), slope());
  EXPECT_NE(first(), first());
}

TEST_F(Building, DissolvesABlockThatEndsInItsOnlyBreak) {
  const Value block = b.begin_block();
  const Value product = b.imul(x, y);
  b.break_to(block, {product});
  EXPECT_THAT(b.end(), ElementsAre(product));
  EXPECT_EQ(b.imul(x, y), product);
  EXPECT_FALSE(b.finish().contains(Op::kBlock));
}

TEST_F(Building, KeepsABlockWithTwoWaysOut) {
  const Value block = b.begin_block();
  b.when(condition, [&] { b.break_to(block, {x, x}); });
  b.break_to(block, {x, y});
  const Values results = b.end();
  EXPECT_EQ(results[0], x);
  EXPECT_EQ(b.function().op(results[1]), Op::kResult);
}

TEST_F(Building, TakesOneArmOfAConstantIf) {
  const Value scope = b.begin_if(b.boolean(false));
  EXPECT_FALSE(b.reachable());
  b.break_to(scope, {b.imul(x, y)});
  b.begin_else();
  b.break_to(scope, {y});
  EXPECT_THAT(b.end(), ElementsAre(y));
  const Function function = b.finish();
  for (const Op op : {Op::kIf, Op::kBlock, Op::kImul}) EXPECT_FALSE(function.contains(op));
}

TEST_F(Building, DissolvesALoopThatNeverRepeats) {
  const Builder::Loop loop = b.begin_loop({x});
  b.break_to(loop.scope, loop.params);
  const Value result = b.end().front();
  EXPECT_EQ(b.function().op(result), Op::kCopy);
  EXPECT_EQ(b.function().operand(result, 0), x);
  EXPECT_FALSE(b.finish().contains(Op::kLoop));
}

TEST_F(Building, DropsWhatNothingReaches) {
  b.terminate();
  const size_t size = b.function().size();
  b.when(condition, [&] { b.emit(Op::kStore, kVoid, {x, y, x}, MemoryAccess{}); });
  EXPECT_EQ(b.function().size(), size);
  EXPECT_EQ(b.iadd(x, y), b.undef(kI32));
}

TEST_F(BuildingPlainly, BuildsExactlyWhatIsAskedFor) {
  EXPECT_EQ(b.function().op(b.iadd(b.i32(1), b.i32(2))), Op::kIadd);
  EXPECT_NE(b.iadd(x, b.i32(0)), x);
  EXPECT_NE(b.imul(x, y), b.imul(x, y));
  b.when(b.boolean(true), [] {});
  EXPECT_TRUE(b.finish().contains(Op::kIf));
}

}  // namespace
}  // namespace kiln::ir
