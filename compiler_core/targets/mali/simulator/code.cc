// Turns machine code into steps, and checks the rules that do not depend on running it.

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/isa/encoding.h"
#include "compiler_core/targets/mali/isa/print.h"
#include "compiler_core/targets/mali/isa/rules.h"
#include "compiler_core/targets/mali/simulator/machine.h"
#include "compiler_core/targets/mali/simulator/step.h"

namespace kiln::mali::simulator {
namespace {

// r16 to r47.
constexpr uint64_t kOnlyWith64Registers = 0x0000'ffff'ffff'0000;

uint64_t mask_of(unsigned first, unsigned count) { return ((uint64_t{1} << count) - 1) << first; }

// Conversions have no type, and their names give that of the result.
Shape shape_of_conversion(Opcode opcode) {
  switch (opcode) {
    case Opcode::kS8ToS32:
    case Opcode::kS8ToF32:
    case Opcode::kS16ToS32:
    case Opcode::kS16ToF32:
    case Opcode::kS32ToF32:
    case Opcode::kF16ToS32:
    case Opcode::kF32ToS32: return {32, 1, true};
    case Opcode::kV2S8ToV2S16:
    case Opcode::kV2S8ToV2F16:
    case Opcode::kV2S16ToV2F16:
    case Opcode::kV2F16ToV2S16: return {16, 2, true};
    case Opcode::kV2U8ToV2U16:
    case Opcode::kV2U8ToV2F16:
    case Opcode::kV2U16ToV2F16:
    case Opcode::kV2F16ToV2U16: return {16, 2};
    default: return {};
  }
}

Shape shape_of(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  // These make one word of unlike parts.
  if (opcode == Opcode::kMkvec16 || opcode == Opcode::kMkvec8 || opcode == Opcode::kIdpadd) {
    return {32, 1, instruction.type == Type::kV4S8};
  }
  switch (instruction.type) {
    case Type::kNone: return shape_of_conversion(opcode);
    case Type::kS32: return {32, 1, true};
    case Type::kF16:
    case Type::kV2F16:
    case Type::kV2U16:
    case Type::kV2I16: return {16, 2};
    case Type::kV2S16: return {16, 2, true};
    case Type::kV4U8:
    case Type::kV4I8: return {8, 4};
    case Type::kV4S8: return {8, 4, true};
    case Type::kU64:
    case Type::kI64: return {64, 1};
    case Type::kS64: return {64, 1, true};
    default: return {};
  }
}

// A swizzle's name gives the width of its parts, and then a part for each element.
Pick pick_of(Swizzle swizzle, Shape shape) {
  const std::string_view spelling = swizzle <= Swizzle::kW0 ? name(swizzle) : "";
  Pick pick{shape.width};
  if (!spelling.empty()) pick.width = spelling[0] == 'b' ? 8 : spelling[0] == 'h' ? 16 : 32;
  for (unsigned element = 0; element < shape.elements; ++element) {
    const unsigned part =
        spelling.empty() ? element : spelling[1 + element % (spelling.size() - 1)] - '0';
    pick.shifts[element] = part * pick.width;
  }
  return pick;
}

Handler handler_of(Opcode opcode) {
  for (const auto family : {integer_handler, float_handler, control_handler, memory_handler,
                            texture_handler, fragment_handler}) {
    if (const Handler handler = family(opcode)) return handler;
  }
  return [](Warp&, const Step&) { refuse_unknown_meaning(); };
}

Step valhall_step(const Instruction& instruction) {
  const Form& form = form_of(instruction);
  Step step = prepare(instruction);
  step.unit = form.unit;
  step.source_count = form.source_count;
  step.has_position = form.takes(Modifier::kSampleMode);
  step.reads = registers_read(instruction);
  step.staged = instruction.staging.mask();
  step.writes = registers_written(instruction);
  for (unsigned i = 0; i < form.source_count; ++i) {
    const Source source = instruction.sources[i];
    if (source.last_use) step.last_uses |= mask_of(source.index, source_words(instruction, i));
  }
  return step;
}

std::string place_of(size_t position) { return "Mali instruction " + std::to_string(position); }

std::vector<Step> valhall_steps(std::string_view code) {
  std::vector<Step> steps;
  steps.reserve(code.size() / sizeof(uint64_t));
  for (; code.size() >= sizeof(uint64_t); code.remove_prefix(sizeof(uint64_t))) {
    uint64_t word = 0;
    std::memcpy(&word, code.data(), sizeof(word));
    const std::optional<Instruction> instruction = decode_unchecked(word);
    if (!instruction)
      internal_error(place_of(steps.size()) + " has an unknown opcode, code or bit");
    if (const auto rule = broken_rule(*instruction)) {
      internal_error(place_of(steps.size()) + " (" + print(*instruction) +
                     "): " + std::string(*rule));
    }
    steps.push_back(valhall_step(*instruction));
  }
  return steps;
}

}  // namespace

Step prepare(const Instruction& instruction) {
  Step step{.instruction = instruction,
            .run = handler_of(instruction.opcode),
            .shape = shape_of(instruction)};
  std::ranges::transform(instruction.sources, step.picks.begin(),
                         [&](Source source) { return pick_of(source.swizzle, step.shape); });
  return step;
}

std::string describe(const Step& step) {
  return step.half ? step.half->text : print(step.instruction);
}

void refuse_unknown_meaning() { refuse_unsupported("the simulator does not know its meaning"); }

Code::Code(std::string_view bytes, uint32_t registers, Family family)
    : family_(family),
      steps_(family == Family::kBifrost ? bifrost_steps(bytes) : valhall_steps(bytes)) {
  for (size_t position = 0; position < steps_.size() && registers < kRegisterCount; ++position) {
    const Step& step = steps_[position];
    const uint64_t named = step.reads | step.writes | (step.half ? step.half->committed : 0);
    if (const uint64_t lacked = named & kOnlyWith64Registers) {
      internal_error(locate(position) + ": a program of 32 registers has no r" +
                     std::to_string(std::countr_zero(lacked)));
    }
  }
}

std::string Code::locate(size_t position) const {
  const Step& step = steps_[position];
  return step.half ? "Mali " + describe(step) : place_of(position) + " (" + describe(step) + ")";
}

Code::Code(Code&&) noexcept = default;
Code::~Code() = default;

std::span<const Step> Code::steps() const { return steps_; }

}  // namespace kiln::mali::simulator
