// Workgroups, barriers and the containment of stray accesses, from GLSL to known answers.

#include <gmock/gmock.h>

#include "tests/end_to_end/cpu_shader.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;
using Numbers = std::vector<uint32_t>;

using ComputeTest = EachWidthTest;
INSTANTIATE_TEST_SUITE_P(Lanes, ComputeTest, each_width(), testing::PrintToStringParamName());

TEST_P(ComputeTest, EachInvocationOfAnOddGridRunsOnce) {
  const CpuShader shader = compile(Stage::kCompute, R"(
    layout(local_size_x = 3, local_size_y = 5, local_size_z = 2) in;
    layout(binding = 0) buffer Data { uint cells[]; };
    void main() {
      uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
      atomicAdd(cells[(id.z * size.y + id.y) * size.x + id.x], 1);
    })");
  Numbers cells(30 * 7 * 3 * 5);
  shader.run({.resources = {buffer(0, cells)}, .groups = {7, 3, 5}});
  EXPECT_THAT(cells, testing::Each(1));
}

TEST_P(ComputeTest, AddressesMayMixLanePatternsOfDifferentLengths) {
  const CpuShader shader = compile(Stage::kCompute, R"(
    layout(local_size_x = 4, local_size_y = 4) in;
    layout(binding = 0) readonly buffer Source { uint source[]; };
    layout(binding = 1) buffer Result { uint result[]; };
    void main() {
      uint own = gl_LocalInvocationIndex;
      result[own] = source[own + gl_LocalInvocationID.x];
    })");
  Numbers source = tabulate(32, [](uint32_t i) { return i; });
  Numbers result(16);
  shader.run({.resources = {buffer(0, source), buffer(1, result)}});
  EXPECT_EQ(result, tabulate(16, [](uint32_t i) { return i + i % 4; }));
}

TEST_P(ComputeTest, TheLaneNumberMayBeShiftedOrMaskedByAVariable) {
  const CpuShader shader = compile(Stage::kCompute, R"(
    #extension GL_KHR_shader_subgroup_basic : require
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Data { uint by; uint cells[]; };
    void main() {
      uint lane = gl_SubgroupInvocationID;
      cells[lane] = 10 * (lane >> by) + (lane & by);
    })");
  Numbers data = {1, 0, 0, 0, 0};
  shader.run({.resources = {buffer(0, data)}});
  EXPECT_THAT(data, ElementsAre(1, 0, 1, 10, 11));
}

TEST_P(ComputeTest, ACounterGivesEachLaneItsTicketOrZeroIfOutOfRange) {
  const CpuShader shader = compile(Stage::kCompute, R"(
    layout(local_size_x = 20) in;
    layout(binding = 0) buffer Counters { uint counters[]; };
    layout(binding = 1) buffer Tickets { uvec2 tickets[]; };
    void main() {
      tickets[gl_LocalInvocationIndex] = uvec2(atomicAdd(counters[0], 3), atomicAdd(counters[1], 3));
    })");
  Numbers counters = {100};
  std::vector<std::array<uint32_t, 2>> tickets(20);
  shader.run({.resources = {buffer(0, counters), buffer(1, tickets)}});
  EXPECT_THAT(counters, ElementsAre(160));
  EXPECT_THAT(tickets, testing::UnorderedElementsAreArray(
                           tabulate(20, [](uint32_t i) { return std::array{100 + 3 * i, 0U}; })));
}

TEST_P(ComputeTest, AtomicsWorkOnHalves) {
  const CpuShader shader = compile(Stage::kCompute, R"(
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_atomic_float2 : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x = 20) in;
    layout(binding = 0) buffer Data { float16_t sum, least, most; };
    void main() {
      float16_t own = float16_t(gl_LocalInvocationIndex) - 4.0hf;
      atomicAdd(sum, own);
      atomicMin(least, own);
      atomicMax(most, own);
    })");
  std::array<_Float16, 3> halves = {1, 1, 1};
  shader.run({.resources = {buffer(0, halves)}});
  EXPECT_THAT((std::array<float, 3>{halves[0], halves[1], halves[2]}), ElementsAre(111, -4, 15));
}

TEST_P(ComputeTest, BarriersInALoopHoldWithAPartFilledSubgroup) {
  const CpuShader shader = compile(Stage::kCompute, R"(
    layout(local_size_x = 21) in;
    layout(binding = 0) buffer Data { uint values[]; };
    layout(push_constant) uniform Push { uint turns; };
    shared uint ring[21];
    void main() {
      uint own = gl_LocalInvocationIndex, value = values[gl_GlobalInvocationID.x];
      for (uint i = 0; i < turns; ++i) {
        ring[own] = value;
        barrier();
        value = ring[(own + 1) % 21];
        barrier();
      }
      values[gl_GlobalInvocationID.x] = value;
    })");
  // The last group is not dispatched, so spare lanes would show there.
  Numbers values = tabulate(4 * 21, [](uint32_t i) { return i; });
  const Numbers turns = {5};
  shader.run({.resources = {buffer(0, values)},
              .push = std::as_bytes(std::span(turns)),
              .groups = {3, 1, 1}});
  EXPECT_EQ(values,
            tabulate(4 * 21, [](uint32_t i) { return i < 63 ? i - i % 21 + (i + 5) % 21 : i; }));
}

TEST_P(ComputeTest, SpareLanesTakeNoPartInAtomicsOrReductions) {
  const CpuShader shader = compile(Stage::kCompute, R"(
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 19) in;
    layout(binding = 0) buffer Data { uint arrived, last_subgroup; };
    shared uint count;
    void main() {
      if (gl_LocalInvocationIndex == 0) count = 0;
      barrier();
      atomicAdd(count, 1);
      barrier();
      uint members = subgroupAdd(1);
      if (gl_LocalInvocationIndex == 18) { arrived = count; last_subgroup = members; }
    })");
  Numbers results(2);
  shader.run({.resources = {buffer(0, results)}});
  EXPECT_THAT(results, ElementsAre(19, 3));
}

// Eleven words are bound, from the middle of memory that the shader must not see.
class ContainmentTest : public EachWidthTest {
 protected:
  static constexpr uint32_t kMargin = 64;
  static constexpr uint32_t kBound = 11;
  static constexpr uint32_t kOutside = 0xbad;

  // The statement may use `data`, `seen`, `far` and `own`, in each of 32 invocations.
  void run(const std::string& statement) {
    std::ranges::fill(bound(), 7);
    Numbers far = {kBound,     kBound + 9, 0x10000000, 0x1fffffff,
                   0x3ffffff0, 0xffffffff, 0xfffffff0, 1000};
    compile(Stage::kCompute, R"(
      layout(local_size_x = 32) in;
      layout(binding = 0) buffer Data { uint data[]; };
      layout(binding = 1) buffer Seen { uint seen[]; };
      layout(binding = 2) buffer Far { uint far[]; };
      shared uint common_words[4];
      void main() { uint own = gl_LocalInvocationIndex; )" +
                                 statement + "}")
        .run({.resources = {buffer(0, bound()), buffer(1, seen), buffer(2, far)}});
  }

  void TearDown() override {
    std::ranges::fill(bound(), kOutside);
    EXPECT_THAT(memory, testing::Each(kOutside));
  }

  std::span<uint32_t> bound() { return std::span(memory).subspan(kMargin, kBound); }

  Numbers memory = Numbers(kMargin + kBound + kMargin, kOutside);
  Numbers seen = Numbers(32, kOutside);
};
INSTANTIATE_TEST_SUITE_P(Lanes, ContainmentTest, each_width(), testing::PrintToStringParamName());

TEST_P(ContainmentTest, AContiguousAccessStopsAtEitherEnd) {
  run("seen[own] = data[own - 3]; data[own - 3] = 1;");
  EXPECT_EQ(seen, tabulate(32, [](uint32_t i) { return i - 3 < kBound ? 7U : 0U; }));
  EXPECT_THAT(bound(), testing::Each(1));
}

TEST_P(ContainmentTest, ScatteredAccessesReadZeroAndWriteNothing) {
  run("uint i = far[own % 8]; seen[own] = data[i] + atomicAdd(data[i], 1); data[i] = 1;");
  EXPECT_THAT(seen, testing::Each(0));
  EXPECT_THAT(bound(), testing::Each(7));
}

TEST_P(ContainmentTest, UniformAccessesReadZeroAndWriteNothing) {
  run("seen[own] = data[far[0]] + data[far[5]] + data.length(); data[far[0]] = 1; data[20] = 1;");
  EXPECT_THAT(seen, testing::Each(kBound));
  EXPECT_THAT(bound(), testing::Each(7));
}

TEST_P(ContainmentTest, StrayIndicesIntoSharedAndLocalArraysDoNoHarm) {
  run(R"(uint i = far[own % 8], local[100];
         local[i] = common_words[i] = own;
         seen[own] = local[i + 1] + common_words[i + 1] == 12345 ? 1 : 2;)");
  EXPECT_THAT(seen, testing::Each(2));
}

}  // namespace
}  // namespace kiln::test
