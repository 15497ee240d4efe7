// What the tests of translation share: small modules, run by the interpreter on one buffer.

#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <string>
#include <vector>

#include "compiler_core/exec/job.h"
#include "compiler_core/spirv/translate/translate.h"
#include "tests/compiler_core/spirv/module_testing.h"
#include "tests/support/glsl.h"

namespace kiln::spirv {

using Words = std::vector<uint32_t>;
using testing::ElementsAre;

inline constexpr exec::Format kR32Uint{98};
inline constexpr exec::Format kR32Float{100};

constexpr uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }
Words words_of(const std::vector<float>& floats);
std::vector<float> floats_of(const Words& words);

// A shader of any stage, with the common extensions enabled.
std::string glsl(Stage stage, const std::string& source, const test::GlslOptions& options = {});
// A compute shader that sees the buffer at binding 0 as the arrays u, i and f.
std::string compute_glsl(const std::string& declarations, const std::string& body);
// Besides what Parts gives, it has %zero, %three, the buffer %data, pointers %p0 to %p3 of type
// %word to its first words, and their first values %v0 to %v3.
std::string compute_assembly(Parts parts);

// Of the first entry point, and verified.
ir::Shader translated(std::string_view module, const Specialisation& specialisation = {},
                      ir::Simplification level = ir::Simplification::kFull);
absl::Status translation_verdict(std::string_view module,
                                 const Specialisation& specialisation = {});

exec::BoundResources bind(uint32_t binding, Words& buffer);

// The buffer at binding 0 after the job, which must be the same with and without simplification.
Words run(std::string_view module, const Words& buffer, const Specialisation& specialisation = {},
          const exec::Job& job = {});
inline Words run_glsl(const std::string& body, const Words& buffer) {
  return run(compute_glsl("", body), buffer);
}

}  // namespace kiln::spirv
