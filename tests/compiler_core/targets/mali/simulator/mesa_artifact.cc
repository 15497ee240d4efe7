#include "tests/compiler_core/targets/mali/simulator/mesa_artifact.h"

#include <cstring>
#include <stdexcept>

#include "compiler_core/targets/mali/simulator/machine.h"

namespace kiln::mali {
namespace {

using exec::Builtin;

// PanVK's record of a shader, which comes before its code in a pipeline cache.
class MesaRecord {
 public:
  static constexpr size_t kRegisters = 4;
  static constexpr size_t kScratchBytes = 8;
  static constexpr size_t kSharedBytes = 12;
  static constexpr size_t kLiteralCount = 160;
  static constexpr size_t kLiterals = 164;
  // Masks of the 64-bit words that are pushed.
  static constexpr size_t kSystemValues = 1568;
  static constexpr size_t kPushConstants = 1572;

  MesaRecord(std::string_view cache, std::string_view code, Stage stage) {
    // Then come the stage's own words, padding and the code's length.
    const size_t size = 1584 + (stage == Stage::kCompute ? 12 : stage == Stage::kFragment ? 4 : 0);
    const size_t place = cache.find(code);
    if (place == std::string_view::npos) throw std::runtime_error("the cache lacks the code");
    bytes_ = cache.substr(place - 4 - 3 - size, size);
  }

  uint32_t word(size_t offset) const {
    uint32_t value = 0;
    std::memcpy(&value, bytes_.substr(offset).data(), sizeof(value));
    return value;
  }

 private:
  std::string_view bytes_;
};

UniformWord builtin_word(Builtin builtin, uint32_t component) {
  return {UniformSource::kBuiltin, static_cast<uint32_t>(builtin), component};
}

// Those that are left out are zero here, such as the first workgroup and the first vertex.
UniformWord system_value(Stage stage, uint32_t word) {
  constexpr uint32_t kFirstOfStage = 8;
  constexpr uint32_t kFirstBlendWord = 18;
  const uint32_t own = word - kFirstOfStage;
  if (stage == Stage::kCompute) {
    return own < 3 ? builtin_word(Builtin::kWorkgroupCount, own) : UniformWord{};
  }
  if (own < 6) {
    return builtin_word(own < 3 ? Builtin::kViewportScale : Builtin::kViewportOffset, own % 3);
  }
  if (word < kFirstBlendWord || word % 2 != 0) return {};
  return {.subject =
              blend_word(simulator::BlendMode::kFixedFunction, (word - kFirstBlendWord) / 2)};
}

std::vector<UniformWord> uniforms_of(const MesaRecord& record, Stage stage) {
  std::vector<UniformWord> words;
  const auto add_pushed = [&](size_t mask, auto&& describe) {
    for (uint32_t word = 0; word < 64; ++word) {
      if ((record.word(mask) >> word / 2 & 1U) != 0) words.push_back(describe(word));
    }
  };
  add_pushed(MesaRecord::kSystemValues, [&](uint32_t word) { return system_value(stage, word); });
  add_pushed(MesaRecord::kPushConstants,
             [](uint32_t word) { return UniformWord{UniformSource::kPush, 0, 4 * word}; });
  for (size_t i = 0; i < record.word(MesaRecord::kLiteralCount); ++i) {
    words.push_back({.subject = record.word(MesaRecord::kLiterals + 4 * i)});
  }
  return words;
}

// Set N is table N + 1, with its bindings side by side in order.
std::vector<Placement> placements_of(const std::vector<exec::Binding>& bindings) {
  const auto stride_of = [](const exec::Binding& binding) {
    const bool is_pair = binding.kind == exec::ResourceKind::kCombinedImageSampler &&
                         binding.dim != exec::ImageDim::kBuffer;
    return is_pair ? 2U : 1U;
  };
  std::vector<Placement> placements;
  for (const exec::Binding& binding : bindings) {
    uint32_t entry = 0;
    for (const exec::Binding& other : bindings) {
      if (other.set == binding.set && other.binding < binding.binding) {
        entry += other.count * stride_of(other);
      }
    }
    placements.push_back({make_handle(binding.set + 1, entry), stride_of(binding)});
  }
  return placements;
}

}  // namespace

Executable artifact_of(const test::MesaBinary& binary, const exec::Interface& interface) {
  const Stage stage = interface.launch.stage;
  const MesaRecord record(binary.pipeline_cache, bytes_of(binary.variants.at(0)), stage);
  Executable executable{.interface = interface,
                        .placements = placements_of(interface.bindings),
                        .behaviour = {.discards = stage == Stage::kFragment}};
  executable.interface.launch.shared_bytes = record.word(MesaRecord::kSharedBytes);
  for (const test::MesaVariant& variant : binary.variants) {
    const bool is_first = executable.programs.empty();
    const ProgramKind vertex_kind = is_first ? ProgramKind::kPosition : ProgramKind::kVarying;
    executable.programs.push_back(
        {.kind = stage == Stage::kVertex ? vertex_kind : ProgramKind::kMain,
         .code = std::string(bytes_of(variant)),
         .instructions = static_cast<uint32_t>(variant.code.size()),
         .registers = is_first ? record.word(MesaRecord::kRegisters) : 64,
         .preloads = ~uint64_t{0},
         .scratch_bytes = record.word(MesaRecord::kScratchBytes),
         .uniforms = uniforms_of(record, stage)});
  }
  return executable;
}

}  // namespace kiln::mali
