#include "tests/conformance/random/plan.h"

#include <cstring>

#include "tests/support/awkward_values.h"

namespace kiln::conformance::random {
namespace {

using namespace ir;
using Size = std::array<uint32_t, 3>;

constexpr auto kWorkgroupSizes = std::to_array<Size>({{1, 1, 1},
                                                      {3, 1, 1},
                                                      {8, 1, 1},
                                                      {16, 1, 1},
                                                      {17, 1, 1},
                                                      {32, 1, 1},
                                                      {48, 1, 1},
                                                      {4, 4, 1},
                                                      {8, 4, 1},
                                                      {2, 8, 2},
                                                      {3, 5, 1},
                                                      {5, 2, 3},
                                                      {16, 2, 1},
                                                      {1, 1, 12},
                                                      {4, 3, 2},
                                                      {12, 3, 1},
                                                      {1, 6, 4}});
constexpr auto kGrids =
    std::to_array<Size>({{1, 1, 1}, {2, 1, 1}, {3, 1, 1}, {1, 2, 1}, {2, 1, 2}});
constexpr auto kStrides = std::to_array<uint32_t>({1, 2, 4, 4, 4, 8, 8, 12, 16, 16, 20, 32});
constexpr uint32_t kCounterCount = kCommutativeAtomics.size() * kCellsPerAtomic;

}  // namespace

Plan::Plan(uint64_t seed, Features wanted)
    : features(wanted),
      dice({}, seed),
      has_all_widths(one_in(2)),
      is_vertex(features.vertex_programs && seed % 5 < 2),
      has_subgroup_ops(!is_vertex && one_in(2)) {
  Shader& shader = program.shader;
  shader.launch.workgroup_size = dice.one_of(kWorkgroupSizes);
  program.scenario.job.groups = dice.one_of(kGrids);
  if (is_vertex) {
    shader.launch.workgroup_size = {1, 1, 1};
    program.scenario.job.items = 1 + dice.below(15);
    program.scenario.job.groups = {program.scenario.job.items, 1, 1};
  }
  add_inputs();
  add_owned();
  counters = add_buffer(Space::kStorage, kCounterCount * (4 + 8));
  tickets = add_buffer(Space::kStorage, 4 * invocations());
  checksums = add_buffer(Space::kStorage, 4 * invocations());
  if (!is_vertex && one_in(2)) {
    // One counter for each kind of atomic follows the invocations' parts.
    shared = {.space = Space::kShared, .stride = 4U << dice.below(3)};
    shared.bytes = shared.stride * workgroup_size();
    shader.launch.shared_bytes = shared.bytes + 4 * kCommutativeAtomics.size();
  }

  checksum = shader.add_local(kI32);
  for (uint64_t count = 1 + dice.below(4); count > 0; --count) {
    const Variable local{.shape = any_shape(dice.below(3))};
    // Twins give copies somewhere to go.
    for (uint64_t twins = 1 + dice.below(2); twins > 0; --twins)
      locals.push_back(shader.add(local));
  }
}

uint32_t Plan::invocations() const {
  const Size& groups = program.scenario.job.groups;
  return workgroup_size() * groups[0] * groups[1] * groups[2];
}

Scalar Plan::any_int() {
  return has_all_widths && one_in(2) ? int_of(8U << dice.below(features.long_integers ? 4 : 3))
                                     : Scalar::kI32;
}

Type Plan::any_atomic() { return any_int() == Scalar::kI64 && features.long_atomics ? kI64 : kI32; }

Scalar Plan::any_float() {
  return has_all_widths && features.halves && one_in(2)
             ? float_of(16U << dice.below(features.doubles ? 3 : 2))
             : Scalar::kF32;
}

Type Plan::any_type() {
  return {one_in(8) ? Scalar::kBool : any_number(),
          one_in(is_vertex ? 2 : 5) ? 2 + dice.below(3) : 1};
}

Types Plan::any_types(size_t most) {
  Types types(dice.below(most + 1));
  // Equal types let a loop's params feed each other.
  for (size_t i = 0; i < types.size(); ++i)
    types[i] = i > 0 && one_in(2) ? types[i - 1] : any_type();
  return types;
}

ShapeId Plan::any_shape(uint32_t depth) {
  Shapes& shapes = program.shader.shapes;
  if (depth == 0) return shapes.value(any_type());
  if (one_in(3)) return shapes.structure({any_shape(depth - 1), any_shape(dice.below(depth))});
  const uint32_t longest = depth == 1 && one_in(3) ? 24 : 4;
  return shapes.array(any_shape(depth - 1), 1 + dice.below(longest));
}

Block Plan::random_bytes(uint32_t count) {
  Block bytes(count);
  for (size_t at = 0; at < count; at += 4) {
    const uint64_t word =
        test::awkward_bits(one_in(3) ? Scalar::kF32 : Scalar::kI32, dice.below(UINT64_MAX));
    std::memcpy(&bytes[at], &word, std::min<size_t>(4, count - at));
  }
  return bytes;
}

Area Plan::add_buffer(Space space, uint32_t bytes, uint32_t descriptors) {
  Scenario& scenario = program.scenario;
  const exec::Binding binding{.binding = static_cast<uint32_t>(scenario.job.resources.size()),
                              .kind = space == Space::kUniform ? exec::ResourceKind::kUniformBuffer
                                                               : exec::ResourceKind::kStorageBuffer,
                              .count = descriptors,
                              .size = bytes};
  scenario.job.resources.push_back({.binding = binding.binding,
                                    .kind = binding.kind,
                                    .elements = std::vector<exec::Resource>(descriptors)});
  scenario.usages.emplace_back();
  for (uint32_t i = 0; i < descriptors; ++i) scenario.memory.push_back(random_bytes(bytes));
  Area area{.space = space,
            .aliases = {program.shader.add(binding)},
            .bytes = bytes,
            .descriptors = descriptors};
  if (one_in(3)) area.aliases.push_back(program.shader.add(binding));
  return area;
}

void Plan::add_inputs() {
  constexpr uint32_t kPushBytes = 64;
  program.shader.launch.push_bytes = kPushBytes;
  program.scenario.memory[kPushBlock] = random_bytes(kPushBytes);
  inputs = {{.space = Space::kPush, .bytes = kPushBytes},
            add_buffer(Space::kUniform, 256),
            add_buffer(Space::kStorage, 2048)};
  // A kernel's has room for the widest type, and ends where any type may.
  const uint32_t bytes = features.kernels ? 32 + 8 * dice.below(50) : 1 + dice.below(400);
  inputs.push_back(add_buffer(Space::kStorage, bytes, 1 + dice.below(3)));
  for (Area& input : inputs) {
    if (input.space != Space::kStorage || one_in(2)) input.visibility = Visibility::kReadOnly;
  }
}

void Plan::add_owned() {
  for (int i = 0; i < 3; ++i) {
    const uint32_t stride = dice.one_of(kStrides);
    const uint32_t all = stride * invocations();
    if (i == 0 && features.long_integers && one_in(3)) {
      program.scenario.job.heap.address = kHeapAddress;
      program.scenario.memory[kHeapBlock] = random_bytes(all);
      owned.push_back({.space = Space::kGlobal, .bytes = all});
    } else {
      const bool is_cut_short = !features.kernels && one_in(3);
      owned.push_back(add_buffer(Space::kStorage, is_cut_short ? 1 + dice.below(all) : all));
    }
    owned.back().stride = stride;
    owned.back().is_reversed = one_in(6);
    if (one_in(10)) owned.back().visibility = Visibility::kCoherent;
  }
}

}  // namespace kiln::conformance::random
