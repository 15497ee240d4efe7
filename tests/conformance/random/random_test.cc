#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "compiler_core/interp/interpreter.h"
#include "compiler_core/ir/serialise.h"
#include "tests/conformance/random/check.h"

namespace kiln::conformance::random {
namespace {

using ir::Op;
using testing::HasSubstr;

TEST(RandomPrograms, FollowFromTheirSeeds) {
  EXPECT_EQ(ir::serialise(generate(1).shader), ir::serialise(generate(1).shader));
  EXPECT_NE(ir::serialise(generate(1).shader), ir::serialise(generate(2).shader));
}

TEST(RandomPrograms, UseEveryOperationOfComputeShaders) {
  std::set<Op> unused = {
      Op::kBlock,      Op::kIf,      Op::kLoop,   Op::kContinue,  Op::kTerminate, Op::kCall,
      Op::kSwizzle,    Op::kFdot,    Op::kPart,   Op::kCopyVar,   Op::kAtomic,    Op::kBarrier,
      Op::kBufferSize, Op::kAnyLane, Op::kBallot, Op::kFirstLane, Op::kShuffle,   Op::kReduce};
  for (size_t op = 0; op < ir::kOps.size(); ++op) {
    if (is_alu(static_cast<Op>(op))) unused.insert(static_cast<Op>(op));
  }
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Program program = generate(seed);
    std::erase_if(unused, [&](Op op) { return program.shader.entry().contains(op); });
  }
  for (const Op op : unused) ADD_FAILURE() << name_of(op) << " is never generated";
}

TEST(RandomPrograms, StayWithinTheirBuffersAsKernels) {
  class Strict : public interp::Observer {
    void on_memory(Access, std::span<const std::byte>, exec::Scalar) override {}
    void on_image(exec::ImageAccess, const exec::Resource&, const exec::Resource&) override {}
    void on_lapse(interp::Lapse lapse) override { ADD_FAILURE() << name_of(lapse); }
  } strict;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Program kernel = generate(seed, {.kernels = true});
    const Program& original = *kernel.original;
    Memory memory = original.scenario.memory;
    interp::interpret(original.shader, original.scenario.bind(memory), {.observer = &strict});
  }
}

class RandomProgramsOn : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    auto found = find_target(GetParam());
    if (absl::IsUnavailable(found.status())) GTEST_SKIP() << found.status().message();
    ASSERT_TRUE(found.ok()) << found.status();
    target_ = *std::move(found);
  }

  absl::Status check_seed(uint64_t seed, Depth depth = Depth::kEachPass) const {
    return check(generate(seed, target_.features), target_, target_.settings_for(seed), depth);
  }

  Target target_;
};

TEST_P(RandomProgramsOn, AgreeWithTheInterpreter) {
  // Each target gets programs of its own.
  const uint64_t first = 1000 * static_cast<uint64_t>(target_.settings_for(0).target().cpu().isa());
  // Kernels share their code generators with the shaders' targets.
  const uint64_t count = target_.features.kernels ? 20 : 60;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const absl::Status status = check_seed(seed);
    ASSERT_TRUE(status.ok()) << "seed " << seed << ": " << status.message();
  }
}

TEST_P(RandomProgramsOn, FailIfTheBinaryDoesNothing) {
  target_.run = [](std::string_view, const Scenario& scenario) { return Outcome{scenario.memory}; };
  for (const Depth depth : {Depth::kBinary, Depth::kEachPass})
    EXPECT_THAT(std::string(check_seed(1, depth).message()), HasSubstr("in the binary: byte"));
}

INSTANTIATE_TEST_SUITE_P(Targets, RandomProgramsOn,
                         testing::Values("llvmpipe-x86-64-v3", "llvmpipe-x86-64-v4",
                                         "llvmpipe-aarch64", "mali-g610", "mali-g57", "mali-g52",
                                         "intel-hsw", "intel-skl", "intel-tgl", "opencl-x86-64-v3",
                                         "opencl-x86-64-v4", "opencl-aarch64", "opencl-mali-g610",
                                         "opencl-intel-tgl"),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace kiln::conformance::random
