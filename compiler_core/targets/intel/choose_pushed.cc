// Pushed data costs no instruction to read, but holds its registers for the whole thread. The
// driver writes single words; the hardware gathers a few runs of whole registers from buffers.

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/passes/value_facts.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/resources.h"

namespace kiln::intel {
namespace {

using namespace ir;

constexpr uint32_t kRegisterWords = 8;
constexpr uint32_t kSlotBytes = 4 * kSlotWords;
// Intel's runtime allows 2 KiB of arguments, and adds the hidden ones.
constexpr uint32_t kMaxKernelBlockBytes = 2304;
// Two runs of a buffer become one if that frees a range and wastes no more registers than this.
constexpr uint32_t kMaxGapRegisters = 8;

constexpr uint32_t registers_for(uint32_t bytes) {
  return (bytes + kRegisterBytes - 1) / kRegisterBytes;
}

// A load from a constant offset.
struct FixedLoad {
  Value value;
  // Of a uniform buffer.
  uint32_t binding = 0;
  uint32_t element = 0;
  uint32_t first_byte = 0;
  uint32_t end_byte = 0;

  auto place() const { return std::tuple(binding, element, first_byte); }
};

// Loads that are next to each other in a sorted list, and the registers that hold them all.
struct Run {
  PushedRange range;
  std::span<const FixedLoad> loads;

  uint32_t end() const { return range.first + range.registers; }
  // Nothing if they are in different buffers.
  std::optional<uint32_t> gap_before(const Run& next) const {
    if (range.binding != next.range.binding || range.element != next.range.element)
      return std::nullopt;
    return std::max(next.range.first, end()) - end();
  }
  void absorb(const Run& next) {
    range.registers = std::max(end(), next.end()) - range.first;
    loads = {loads.data(), loads.size() + next.loads.size()};
  }
};

std::vector<Run> find_runs(std::span<const FixedLoad> loads) {
  std::vector<Run> runs;
  for (const FixedLoad& load : loads) {
    const uint32_t first = load.first_byte / kRegisterBytes;
    const Run run{{load.binding, load.element, first, registers_for(load.end_byte) - first},
                  {&load, 1}};
    if (!runs.empty() && runs.back().gap_before(run) == 0) {
      runs.back().absorb(run);
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

// Closes the narrowest gaps first, while there are too many runs and registers to spare.
void join_runs(std::vector<Run>& runs, size_t wanted, uint32_t registers) {
  uint32_t total = 0;
  for (const Run& run : runs) total += run.range.registers;
  size_t count = runs.size();
  for (uint32_t gap = 1; gap <= kMaxGapRegisters && count > wanted; ++gap) {
    size_t last = 0;
    for (const Run& next : std::span(runs).subspan(1)) {
      if (count > wanted && total + gap <= registers && runs[last].gap_before(next) == gap) {
        runs[last].absorb(next);
        total += gap;
        --count;
      } else {
        runs[++last] = next;
      }
    }
    runs.resize(count);
  }
}

// The registers that pushed data may take. Wider threads need more for their own values.
uint32_t register_budget(const Shader& shader, const Machine& machine) {
  const Stage stage = shader.launch.stage;
  uint32_t inputs = 0;
  for (const Variable& variable : shader.variables) {
    if (variable.mode != Mode::kInput) continue;
    if (stage == Stage::kVertex)
      inputs += io_size(shader, variable,
                        has_vec4(machine.generation) ? IoLayout::kVec4 : IoLayout::kScalar);
    if (stage == Stage::kFragment) inputs += 2 * io_size(shader, variable, IoLayout::kVec4);
  }
  const uint32_t spare = machine.max_registers - std::min(inputs, machine.max_registers);
  // A vertex shader's last message and its scalars must lie above all of its inputs.
  if (stage == Stage::kVertex && spare < 32) return 0;
  return stage < Stage::kFragment ? spare * 3 / 8 : spare / 4;
}

class Chooser {
 public:
  Chooser(const Shader& shader, const Machine& machine)
      : shader_(shader),
        function_(shader.entry()),
        machine_(machine),
        pushed_{.first_byte = decltype(Pushed::first_byte)(function_)} {
    for (const Value value : function_.all()) {
      if (function_.op(value) == Op::kLoad || function_.op(value) == Op::kLoadSlot)
        note_load(value);
      if (function_.op(value) == Op::kAtomic) push_if_by_address(value);
      if (function_.op(value) == Op::kSystemValue) push_if_from_driver(value);
    }
  }

  Pushed for_kernel() && {
    if (shader_.launch.push_bytes > kMaxKernelBlockBytes) {
      refuse_over_limit(absl::StrCat("a kernel's arguments take ", shader_.launch.push_bytes,
                                     " bytes; Intel's limit is ", kMaxKernelBlockBytes));
    }
    if (pulls_push_constants_)
      refuse_unsupported("Intel targets do not support a computed index into a kernel's argument");
    for (const FixedLoad& load : push_loads_) pushed_.first_byte[load.value] = load.first_byte;
    pushed_.registers = registers_for(shader_.launch.push_bytes);
    return std::move(pushed_);
  }

  Pushed for_shader(const BindingTable& table) && {
    const uint32_t budget = register_budget(shader_, machine_);
    push_handles(table);
    for (uint32_t level = 0; level < kLevels && lacks_domain(shader_.launch); ++level)
      pushed_.words.push_back({WordSource::kLevelMask, level});
    push_constants(budget * kRegisterWords);
    pushed_.registers = registers_for(4 * pushed_.words.size());
    if (pushed_.registers > kMaxPushedRegisters)
      refuse_over_limit("the shader has too many bindless descriptors");
    if (shader_.launch.stage != Stage::kCompute && !machine_.robust && pushed_.registers < budget)
      push_ranges(budget);
    return std::move(pushed_);
  }

 private:
  void note_load(Value value) {
    const Space space = function_[value].as<MemoryAccess>().space;
    if (space != Space::kPush && space != Space::kUniform) return;
    auto offset = function_.constant(function_.operand(value, 1));
    if (offset && function_.op(value) == Op::kLoadSlot) *offset *= kSlotBytes;
    if (!offset || *offset > INT32_MAX) {
      pulls_push_constants_ |= space == Space::kPush;
      return;
    }
    FixedLoad load{.value = value, .first_byte = static_cast<uint32_t>(*offset)};
    load.end_byte = load.first_byte + function_.type(value).bytes();
    if (space == Space::kPush) return push_loads_.push_back(load);

    const auto buffer = passes::fixed_descriptor(function_, function_.operand(value, 0));
    if (!buffer) return;
    load.binding = index_of(buffer->binding);
    load.element = buffer->element;
    buffer_loads_.push_back(load);
  }

  void push_if_from_driver(Value value) {
    const Builtin builtin = function_[value].as<SystemValue>().builtin;
    if (!comes_from_driver(builtin)) return;
    auto& words = pushed_.words;
    const PushedWord first{WordSource::kBuiltin, static_cast<uint32_t>(builtin)};
    const size_t place = std::ranges::find(words, first) - words.begin();
    pushed_.first_byte[value] = 4 * place;
    if (place < words.size()) return;
    for (uint32_t i = 0; i < function_.type(value).components(); ++i)
      words.push_back({first.source, first.subject, i});
  }

  void push_if_by_address(Value atomic) {
    const auto low = buffer_address_of(function_, atomic);
    if (!low || std::ranges::count(pushed_.words, *low) != 0) return;
    pushed_.words.push_back(*low);
    pushed_.words.push_back({low->source, low->subject, low->offset + 1});
  }

  void push_handles(const BindingTable& table) {
    for (uint32_t binding = 0; const Placement& placement : table.placements) {
      if (placement.surface.heap == Heap::kBindless)
        pushed_.words.push_back({WordSource::kSurfaceHandle, binding});
      if (placement.sampler.heap == Heap::kBindless)
        pushed_.words.push_back({WordSource::kSamplerHandle, binding});
      ++binding;
    }
  }

  // Only the words that are read, in order. In vec4 form whole slots, since a source is one.
  void push_constants(size_t most_words) {
    auto& words = pushed_.words;
    std::ranges::sort(push_loads_, {}, &FixedLoad::first_byte);
    const uint32_t unit = is_vec4(machine_.generation, shader_.launch.stage) ? kSlotBytes : 4;
    while (4 * words.size() % unit != 0) words.emplace_back();
    uint32_t end = 0;
    for (const FixedLoad& load : push_loads_) {
      if (load.end_byte > end && words.size() >= most_words) continue;
      for (end = std::max(end, load.first_byte / unit * unit);
           end < load.end_byte || end % unit != 0; end += 4)
        words.push_back({WordSource::kPush, 0, end});
      pushed_.first_byte[load.value] = 4 * words.size() - (end - load.first_byte);
    }
  }

  // The runs with the most loads go first.
  void push_ranges(uint32_t budget) {
    const size_t ranges = kMaxPushedRanges - (pushed_.words.empty() ? 0 : 1);
    std::ranges::sort(buffer_loads_, {}, &FixedLoad::place);
    std::vector<Run> runs = find_runs(buffer_loads_);
    join_runs(runs, ranges, budget - pushed_.registers);
    std::ranges::sort(runs, {}, [](const Run& run) {
      return std::pair(-std::ssize(run.loads), run.loads.data());
    });
    for (Run& run : runs) {
      if (pushed_.ranges.size() == ranges || pushed_.registers == budget) return;
      run.range.registers = std::min(run.range.registers, budget - pushed_.registers);
      for (const FixedLoad& load : run.loads) {
        if (load.end_byte > run.end() * kRegisterBytes) continue;
        pushed_.first_byte[load.value] =
            load.first_byte + (pushed_.registers - run.range.first) * kRegisterBytes;
      }
      pushed_.ranges.push_back(run.range);
      pushed_.registers += run.range.registers;
    }
  }

  const Shader& shader_;
  const Function& function_;
  const Machine& machine_;
  Pushed pushed_;
  std::vector<FixedLoad> push_loads_;
  std::vector<FixedLoad> buffer_loads_;
  bool pulls_push_constants_ = false;
};

}  // namespace

std::optional<PushedWord> buffer_address_of(const Function& function, Value atomic) {
  if (function.type(atomic) != kI64 || function[atomic].as<MemoryAccess>().space != Space::kStorage)
    return std::nullopt;
  const auto buffer = passes::fixed_descriptor(function, function.operand(atomic, 0));
  if (!buffer)
    refuse_unsupported(
        "Intel targets do not support 64-bit atomics in a buffer chosen at run time");
  return PushedWord{WordSource::kBufferAddress, static_cast<uint32_t>(buffer->binding),
                    2 * buffer->element};
}

uint32_t Pushed::byte_of(PushedWord word) const {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) internal_error("a word that code needs is not pushed");
  return 4 * (found - words.begin());
}

Pushed choose_pushed(const Shader& shader, const Machine& machine, const BindingTable& table) {
  Chooser chooser(shader, machine);
  return shader.launch.stage == Stage::kKernel ? std::move(chooser).for_kernel()
                                               : std::move(chooser).for_shader(table);
}

}  // namespace kiln::intel
