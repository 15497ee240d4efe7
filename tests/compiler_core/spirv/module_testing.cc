#include "tests/compiler_core/spirv/module_testing.h"

#include <absl/strings/str_cat.h>

#include <stdexcept>

#include "compiler_core/spirv/normalise/assemble.h"

namespace kiln::spirv {

std::string shader_text(const Parts& parts) {
  return absl::StrCat("; Version: ", parts.version, "\nOpCapability Shader\n", parts.preamble, R"(
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" )",
                      parts.interface, R"(
    OpExecutionMode %main LocalSize 1 1 1
    )",
                      parts.annotations, R"(
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %local = OpTypePointer Function %uint
    %true = OpConstantTrue %bool
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
    )",
                      parts.declarations, R"(
    %main = OpFunction %void None %signature
    %entry = OpLabel
    %cell = OpVariable %local Function
    )",
                      parts.body, R"(
    OpReturn
    OpFunctionEnd
    )");
}

std::string binary_of(std::string_view text) { return bytes_of(assemble(text)); }

std::string bytes_of(const std::vector<uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

absl::Status verdict(std::string_view bytes) {
  const absl::StatusOr<Module> module = normalise(bytes);
  return module.ok() ? validate(*module) : module.status();
}

Module accepted(std::string_view bytes) {
  if (const absl::Status status = verdict(bytes); !status.ok()) {
    throw std::runtime_error(status.ToString());
  }
  return *normalise(bytes);
}

std::vector<Instruction> find_all(const Module& module, spv::Op op) {
  std::vector<Instruction> found;
  for (const Instruction instruction : Instructions(module)) {
    if (instruction.op() == op) found.push_back(instruction);
  }
  return found;
}

testing::Matcher<absl::Status> is_refused(absl::StatusCode code, const std::string& phrase) {
  const auto message = [](const absl::Status& status) { return std::string(status.message()); };
  return AllOf(testing::Property(&absl::Status::code, code),
               ResultOf(message, testing::HasSubstr(phrase)));
}

}  // namespace kiln::spirv
