#include "tests/compiler_core/targets/mali/simulator/mesa_artifact.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "compiler_core/targets/mali/bifrost/program.h"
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
  // Counting back from the stage's own words: masks of the 64-bit words that are pushed.
  uint32_t system_values() const {
    return word(common_bytes_ - (family_ == Family::kBifrost ? 20 : 16));
  }
  uint32_t push_constants() const { return word(common_bytes_ - 12); }

  // Of Bifrost's record, only the end is known.
  MesaRecord(std::string_view cache, std::string_view code, Stage stage, Family family)
      : family_(family), common_bytes_(family == Family::kBifrost ? 20 : 1584) {
    // Then come the stage's own words, padding and the code's length.
    const size_t size = common_bytes_ + (stage == Stage::kCompute    ? 12
                                         : stage == Stage::kFragment ? 4
                                                                     : 0);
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
  Family family_;
  size_t common_bytes_;
  std::string_view bytes_;
};

UniformWord builtin_word(Builtin builtin, uint32_t component) {
  return {UniformSource::kBuiltin, static_cast<uint32_t>(builtin), component};
}

// Those that are left out are zero here, such as the first workgroup and the first vertex.
UniformWord system_value(Stage stage, Family family, uint32_t word) {
  constexpr uint32_t kFirstOfStage = 8;
  constexpr uint32_t kFirstBlendWord = 18;
  const uint32_t own = word - kFirstOfStage;
  if (stage == Stage::kCompute) {
    return own < 3 ? builtin_word(Builtin::kWorkgroupCount, own) : UniformWord{};
  }
  if (own < 6) {
    return builtin_word(own < 3 ? Builtin::kViewportScale : Builtin::kViewportOffset, own % 3);
  }
  if (own == 6 && family == Family::kBifrost)
    return {UniformSource::kDriver, static_cast<uint32_t>(DriverValue::kFirstVertex)};
  if (word < kFirstBlendWord || word % 2 != 0) return {};
  return {.subject =
              blend_word(simulator::BlendMode::kFixedFunction, (word - kFirstBlendWord) / 2)};
}

std::vector<UniformWord> uniforms_of(const MesaRecord& record, Stage stage, Family family) {
  std::vector<UniformWord> words;
  const auto add_pushed = [&](uint32_t mask, auto&& describe) {
    for (uint32_t word = 0; word < 64; ++word) {
      if ((mask >> word / 2 & 1U) != 0) words.push_back(describe(word));
    }
  };
  add_pushed(record.system_values(),
             [&](uint32_t word) { return system_value(stage, family, word); });
  add_pushed(record.push_constants(),
             [](uint32_t word) { return UniformWord{UniformSource::kPush, 0, 4 * word}; });
  for (size_t i = 0; family == Family::kValhall && i < record.word(MesaRecord::kLiteralCount);
       ++i) {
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

// Each kind is numbered in the order of the bindings. Only uniform buffers and combined images are
// placed as Mesa places them.
std::vector<Placement> bifrost_placements_of(const std::vector<exec::Binding>& bindings) {
  std::vector<Placement> placements;
  for (const exec::Binding& binding : bindings) {
    const auto entry = std::ranges::count_if(bindings, [&](const exec::Binding& other) {
      return other.kind == binding.kind && other.binding < binding.binding;
    });
    const uint32_t table =
        is_buffer(binding.kind) ? bifrost::kUniformTable : bifrost::kTextureTable;
    placements.push_back({make_handle(table, entry)});
  }
  return placements;
}

// Mesa numbers samplers in an order of its own, where Kiln's driver gives each its texture's
// number; and its first varying is the position.
std::string renumbered(std::string_view code) {
  bifrost::Program program = bifrost::decode(code);
  bool has_changed = false;
  for (bifrost::Tuple& tuple : program.tuples) {
    auto& [instruction, encoded, write] = tuple.on(bifrost::Pipe::kAdd);
    if (auto operation = texture_operation_of(tuple);
        operation && operation->sampler != operation->index) {
      operation->sampler = operation->index;
      tuple.literals[instruction.sources[2].index] = std::bit_cast<uint32_t>(*operation);
      has_changed = true;
    } else if (encoded.encoding->message == bifrost::Message::kTexture &&
               instruction.table != instruction.immediate) {
      instruction.table = instruction.immediate;
      encoded = encode(instruction, bifrost::Pipe::kAdd);
      has_changed = true;
    } else if (instruction.opcode == Opcode::kLeaAttrImm) {
      --instruction.immediate;
      encoded = encode(instruction, bifrost::Pipe::kAdd);
      has_changed = true;
    }
  }
  return has_changed ? assemble(program) : std::string(code);
}

}  // namespace

Executable artifact_of(const test::MesaBinary& binary, const exec::Interface& interface,
                       Family family) {
  const Stage stage = interface.launch.stage;
  const bool is_bifrost = family == Family::kBifrost;
  const MesaRecord record(binary.pipeline_cache, bytes_of(binary.variants.at(0)), stage, family);
  Executable executable{
      .architecture = is_bifrost ? 7U : 10U,
      .interface = interface,
      .placements = (is_bifrost ? bifrost_placements_of : placements_of)(interface.bindings),
      .behaviour = {.discards = stage == Stage::kFragment}};
  if (!is_bifrost) executable.interface.launch.shared_bytes = record.word(MesaRecord::kSharedBytes);
  for (const test::MesaVariant& variant : binary.variants) {
    const bool is_first = executable.programs.empty();
    const ProgramKind vertex_kind = is_first ? ProgramKind::kPosition : ProgramKind::kVarying;
    executable.programs.push_back(
        {.kind = stage == Stage::kVertex ? vertex_kind : ProgramKind::kMain,
         .code = is_bifrost ? renumbered(bytes_of(variant)) : std::string(bytes_of(variant)),
         .instructions = static_cast<uint32_t>(variant.code.size()),
         .registers = is_first && !is_bifrost ? record.word(MesaRecord::kRegisters) : 64,
         .preloads = ~uint64_t{0},
         .scratch_bytes = is_bifrost ? 0 : record.word(MesaRecord::kScratchBytes),
         .uniforms = uniforms_of(record, stage, family)});
  }
  return executable;
}

}  // namespace kiln::mali
