#include "tests/compiler_core/spirv/translate/translate_testing.h"

#include "compiler_core/interp/interpreter.h"
#include "compiler_core/ir/verify.h"
#include "compiler_core/support/status.h"

namespace kiln::spirv {

Words words_of(const std::vector<float>& floats) {
  Words words;
  std::ranges::transform(floats, std::back_inserter(words), bits);
  return words;
}

std::vector<float> floats_of(const Words& words) {
  std::vector<float> floats;
  std::ranges::transform(words, std::back_inserter(floats), std::bit_cast<float, uint32_t>);
  return floats;
}

std::string glsl(Stage stage, const std::string& source, const test::GlslOptions& options) {
  std::string text = "#version 460\n";
  for (const char* extension : {"EXT_shader_explicit_arithmetic_types", "EXT_scalar_block_layout",
                                "EXT_nonuniform_qualifier", "KHR_memory_scope_semantics"}) {
    text += std::string("#extension GL_") + extension + " : enable\n";
  }
  return test::compile_glsl(stage, text + source, options);
}

std::string compute_glsl(const std::string& declarations, const std::string& body) {
  return glsl(Stage::kCompute, declarations + R"(
    layout(binding = 0) buffer Unsigned { uint u[]; };
    layout(binding = 0) buffer Signed { int i[]; };
    layout(binding = 0) buffer Floats { float f[]; };
    void main() {)" + body + "}");
}

std::string compute_assembly(Parts parts) {
  parts.annotations += R"(
    OpDecorate %words ArrayStride 4
    OpDecorate %word ArrayStride 4
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0)";
  parts.declarations.insert(0, R"(
    %zero = OpConstant %uint 0
    %three = OpConstant %uint 3
    %words = OpTypeRuntimeArray %uint
    %block = OpTypeStruct %words
    %block_pointer = OpTypePointer StorageBuffer %block
    %word = OpTypePointer StorageBuffer %uint
    %data = OpVariable %block_pointer StorageBuffer
  )");
  parts.body.insert(0, R"(
    %p0 = OpAccessChain %word %data %zero %zero
    %p1 = OpAccessChain %word %data %zero %one
    %p2 = OpAccessChain %word %data %zero %two
    %p3 = OpAccessChain %word %data %zero %three
    %v0 = OpLoad %uint %p0
    %v1 = OpLoad %uint %p1
    %v2 = OpLoad %uint %p2
    %v3 = OpLoad %uint %p3
  )");
  if (parts.version >= "1.4") parts.interface += " %data";
  return shader_text(parts);
}

ir::Shader translated(std::string_view module, const Specialisation& specialisation,
                      ir::Simplification level) {
  const Module normal = accepted(module);
  ir::Shader shader = translate(normal, normal.entry_points.front(), specialisation, level);
  ir::verify(shader);
  return shader;
}

absl::Status translation_verdict(std::string_view module, const Specialisation& specialisation) {
  const Module normal = accepted(module);
  return catch_refusal([&] { translate(normal, normal.entry_points.front(), specialisation); });
}

exec::BoundResources bind(uint32_t binding, Words& buffer) {
  return {.binding = binding, .elements = {{.buffer = std::as_writable_bytes(std::span(buffer))}}};
}

Words run(std::string_view module, const Words& buffer, const Specialisation& specialisation,
          const exec::Job& job) {
  const auto run_at = [&](ir::Simplification level) {
    Words words = buffer;
    exec::Job whole = job;
    whole.resources.push_back(bind(0, words));
    interp::interpret(translated(module, specialisation, level), whole, {.step_limit = 1U << 22});
    return words;
  };
  Words plain = run_at(ir::Simplification::kConstants);
  EXPECT_EQ(run_at(ir::Simplification::kFull), plain);
  return plain;
}

}  // namespace kiln::spirv
