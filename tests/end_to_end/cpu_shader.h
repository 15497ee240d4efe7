// GLSL through the whole compiler for this CPU, and into the runtime, in this process.

#pragma once

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <string>
#include <vector>

#include "client/runtime/program.h"
#include "compiler_core/compiler.h"
#include "tests/support/glsl.h"

namespace kiln::test {

using Vec4 = std::array<float, 4>;
using Words = std::array<uint32_t, 4>;

struct CpuOptions {
  std::string target = "llvmpipe";
  // 0 for the target's own.
  uint32_t lanes = 0;
  bool packed_uniforms = false;
  bool avoid_aos = false;
  GlslOptions glsl;
};

// Failures throw, which fails the running test.
class CpuShader {
 public:
  // `source` follows a line "#version 450".
  CpuShader(Stage stage, const std::string& source, const CpuOptions& options = {});

  const Artifact& artifact() const { return artifact_; }
  std::string ir_after(const std::string& pass) const;

  exec::Interface interface() const;
  exec::Attributes run(const exec::Job& job) const;

 private:
  spirv::Module module_;
  v1::CompileSettings settings_;
  Artifact artifact_;
};

// For tests that must hold at each number of lanes.
class EachWidthTest : public testing::TestWithParam<uint32_t> {
 protected:
  static CpuShader compile(Stage stage, const std::string& source) {
    return {stage, source, {.lanes = GetParam()}};
  }
};

inline auto each_width() { return testing::Values(4U, 8U, 16U); }

constexpr exec::Slot location(uint16_t index) { return {.index = index}; }

template <typename To, typename From>
std::vector<To> bit_cast_all(const std::vector<From>& values) {
  std::vector<To> result;
  result.reserve(values.size());
  for (const From& value : values) result.push_back(std::bit_cast<To>(value));
  return result;
}
inline std::vector<Words> words(const std::vector<Vec4>& all) { return bit_cast_all<Words>(all); }
inline std::vector<Vec4> floats(const std::vector<Words>& all) { return bit_cast_all<Vec4>(all); }

// {value_of(0), value_of(1), ...}
template <typename Function>
auto tabulate(uint32_t count, Function value_of) {
  std::vector<decltype(value_of(0))> values;
  values.reserve(count);
  for (uint32_t i = 0; i < count; ++i) values.push_back(value_of(i));
  return values;
}

// A buffer of set 0, over the elements of `range`.
exec::BoundResources buffer(uint32_t binding, auto&& range) {
  return {.binding = binding, .elements = {{.buffer = std::as_writable_bytes(std::span(range))}}};
}

}  // namespace kiln::test
