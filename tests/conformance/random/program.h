// Seeded compute programs whose results are exactly defined, so that any two ways of running one
// must agree bit for bit. They have no races, and depend on no order but that of a subgroup's
// lanes.

#pragma once

#include <cstdint>
#include <memory>

#include "compiler_core/conformance/scenario.h"
#include "compiler_core/ir/shader.h"

namespace kiln::conformance::random {

struct Program {
  // Not simplified in any way.
  ir::Shader shader;
  Scenario scenario;
  // For a kernel, the compute program that it was made from, which says what its results are.
  std::shared_ptr<const Program> original;
};

// What a target may lack.
struct Features {
  bool doubles = true;
  // With 64-bit integers go physical pointers.
  bool long_integers = true;
  bool long_atomics = true;
  bool halves = true;
  // Of 32-bit floats. Without them, nothing divides or takes a root exactly.
  bool subnormals = true;
  // Vulkan's robust access covers only buffers.
  bool robust_push_constants = true;
  // Whether a vector that starts just below offset 2^32 is all out of range, or may wrap round to
  // the start of its buffer.
  bool robust_wrapping = true;
  // Its vertex shaders have a code generator of their own, so two seeds in five give one.
  bool vertex_programs = false;
  // It takes only kernels, which may neither leave their buffers, ask their sizes nor terminate.
  bool kernels = false;
};

enum class Length : uint8_t { kAny, kShort };

// A seed gives the same program on every machine. Unless it is a kernel, it needs robust_access.
Program generate(uint64_t seed, Features features = {}, Length length = Length::kAny);

}  // namespace kiln::conformance::random
