// Times shaders that sample and store images, on Kiln and on lavapipe. For each, it prints its name
// and the two CPU times for an invocation, in nanoseconds. It fails if the pictures differ.
//
// A run also compiles and uploads, so the figure is what more rounds of the dispatch add to it.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ctime>
#include <iostream>

#include "compiler_core/conformance/check.h"
#include "compiler_core/exec/texture.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/support/refusal.h"
#include "tests/conformance/executors/executors.h"
#include "tests/conformance/isolated.h"
#include "tests/support/glsl.h"

namespace kiln::conformance {
namespace {

constexpr uint32_t kSide = 512;
constexpr uint32_t kGroupSide = 16;
constexpr uint32_t kRounds = 32;
constexpr int kTries = 3;
// Of 255. Lavapipe filters 8-bit formats in fixed point.
constexpr int kTolerance = 4;

struct Workload {
  const char* name;
  const char* format;
  const char* declaration;
  // Sets `colour`, from the texel `at` and its place `uv` in a turned and scaled picture.
  const char* body;
};

constexpr std::array kWorkloads = std::to_array<Workload>({
    {"bilinear", "R8G8B8A8_UNORM", ") uniform sampler2D", "colour = textureLod(source, uv, 0);"},
    {"trilinear sRGB", "R8G8B8A8_SRGB", ") uniform sampler2D",
     "colour = textureLod(source, uv, 0.25 + uv.x);"},
    {"bloom", "R16G16B16A16_SFLOAT", ") uniform sampler2D",
     "for (int i = -2; i <= 2; ++i) colour += 0.2 * textureLod(source, uv + i * 0.003, 0);"},
    {"shadow", "D32_SFLOAT", ") uniform sampler2DShadow",
     "for (int i = 0; i < 4; ++i)"
     "  colour += 0.25 * textureLod(source, vec3(uv + vec2(i & 1, i >> 1) / 512, 0.43), 0);"},
    {"cube", "R16G16B16A16_SFLOAT", ") uniform samplerCube",
     "colour = textureLod(source, vec3(uv * 3 - 1.5, 0.9), 1.5);"},
    {"tone map", "R16G16B16A16_SFLOAT", ", rgba16f) readonly uniform image2D",
     "colour = imageLoad(source, at); colour /= colour + 1;"},
});

std::string source_of(const Workload& workload) {
  return absl::StrFormat(R"(#version 450
    layout(local_size_x = %1$d, local_size_y = %1$d) in;
    layout(binding = 0 %2$s source;
    layout(binding = 1, rgba8) writeonly uniform image2D picture;
    void main() {
      ivec2 at = ivec2(gl_GlobalInvocationID.xy);
      vec2 uv = mat2(0.9, 0.2, -0.2, 0.9) * at / imageSize(picture);
      vec4 colour = vec4(0);
      %3$s
      imageStore(picture, at, colour);
    })",
                         kGroupSide, workload.declaration, workload.body);
}

// Smooth, so that a small error in a coordinate is a small one in the colour.
Block paint(const exec::Image& image) {
  const exec::FormatInfo& format = exec::format_info(image.format);
  Block block(exec::image_bytes(image));
  for (size_t texel = 0; texel * format.bytes < block.size(); ++texel) {
    const auto wave = [&](float rate) { return 0.5F + 0.4F * std::sin(rate * (texel % 4099)); };
    const std::array colour = {wave(0.0245F), wave(0.049F), wave(0.098F), 1.F};
    encode_texel(format, std::bit_cast<exec::Texel>(colour), &block[texel * format.bytes]);
  }
  return block;
}

Scenario scenario_of(const Workload& workload, const exec::Interface& interface) {
  Scenario scenario{.job = {.groups = {kSide / kGroupSide, kSide / kGroupSide, 1}}};
  for (const exec::Binding& binding : interface.bindings) {
    const exec::Image image{
        .format = exec::format_named(binding.binding == 0 ? workload.format : "R8G8B8A8_UNORM"),
        .width = kSide,
        .height = kSide,
        .layers = binding.dim == exec::ImageDim::kCube ? exec::kCubeFaces : 1,
        .levels = binding.kind == exec::ResourceKind::kStorageImage ? 1U : 8U};
    scenario.job.resources.push_back({0, binding.binding, binding.kind, {{.image = image}}});
    scenario.memory.push_back(paint(image));
    scenario.usages.push_back({.with_reference = exec::format_info(image.format).is_depth()});
  }
  return scenario;
}

double nanoseconds_each(Executor& executor, const Subject& subject, Scenario scenario) {
  const auto seconds_for = [&](uint32_t rounds) {
    scenario.job.groups[2] = rounds;
    const auto time_run = [&] {
      const std::clock_t start = std::clock();
      executor.run(subject, scenario);
      return std::to_string(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    };
    double best = INFINITY;
    for (int i = 0; i < kTries; ++i)
      best = std::min(best, std::stod(Isolated(time_run, std::chrono::seconds{60}).wait().value()));
    return best;
  };
  return (seconds_for(1 + kRounds) - seconds_for(1)) * 1e9 / (kRounds * kSide * kSide);
}

Block picture_of(Executor& executor, const Subject& subject, const Scenario& scenario) {
  const auto run = [&] { return pack(executor.run(subject, scenario)); };
  const size_t picture = scenario.job.resources[0].binding == 1 ? 0 : 1;
  return unpack_outcome(Isolated(run, std::chrono::seconds{60}).wait().value())
      .memory[kFirstResourceBlock + picture];
}

bool time_workload(const Workload& workload, Executor& kiln, Executor& lavapipe) {
  const std::string bytes = test::compile_glsl(Stage::kCompute, source_of(workload));
  const spirv::Module module = spirv::normalise(bytes).value();
  const spirv::EntryPoint& entry_point = module.entry_points.front();
  Subject subject{bytes, module, entry_point, translate_plainly(module, entry_point)};
  subject.interface = ir::describe_interface(subject.shader);
  const Scenario scenario = scenario_of(workload, subject.interface);

  const auto is_near = [](std::byte a, std::byte b) {
    return std::abs(std::to_integer<int>(a) - std::to_integer<int>(b)) <= kTolerance;
  };
  if (!std::ranges::equal(picture_of(kiln, subject, scenario),
                          picture_of(lavapipe, subject, scenario), is_near)) {
    std::cerr << workload.name << ": the picture differs from lavapipe's\n";
    return false;
  }
  absl::PrintF("%s\t%.2f\t%.2f\n", workload.name, nanoseconds_each(kiln, subject, scenario),
               nanoseconds_each(lavapipe, subject, scenario));
  return true;
}

}  // namespace
}  // namespace kiln::conformance

int main() {
  using namespace kiln::conformance;
  const auto kiln = make_executor("llvmpipe").value();
  const auto lavapipe = make_executor("lavapipe").value();
  bool all_agree = true;
  for (const Workload& workload : kWorkloads)
    all_agree &= time_workload(workload, *kiln, *lavapipe);
  return all_agree ? 0 : 1;
}
