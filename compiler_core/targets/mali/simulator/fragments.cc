// The varying unit and the tile buffer.

#include <algorithm>
#include <cstring>

#include "compiler_core/support/refusal.h"
#include "compiler_core/support/sample_positions.h"
#include "compiler_core/targets/mali/simulator/blend.h"
#include "compiler_core/targets/mali/simulator/messages.h"
#include "compiler_core/targets/mali/simulator/operands.h"

namespace kiln::mali::simulator {
namespace {

// A position is x and y from the pixel's top left corner, each signed with eight bits of fraction.
constexpr uint32_t kCentre = 0x0080'0080;

uint32_t position_of(Warp& warp, const Instruction& instruction, uint32_t lane, uint32_t source) {
  std::optional<uint32_t>& stored = warp.fragment_state().positions[lane];
  const auto update = instruction.get<UpdateMode>();
  if (update == UpdateMode::kRetrieve) {
    if (!stored) internal_error("it retrieves a sample position that nothing stored");
    return *stored;
  }
  uint32_t position = instruction.get<SampleMode>() == SampleMode::kExplicit ? source : kCentre;
  if (instruction.get<SampleMode>() == SampleMode::kSample) {
    const auto samples = sample_positions(warp.environment().samples);
    const auto [x, y] = samples[(source >> 16U) % samples.size()];
    position = 16 * (x | uint32_t{y} << 16U);
  }
  stored = update == UpdateMode::kStore ? std::optional(position) : std::nullopt;
  return position;
}

// A value is a plane across its quad. `value_of` gives it at the centre of a fragment.
uint32_t interpolate(const Warp& warp, uint32_t lane, uint32_t position, auto&& value_of) {
  const uint32_t own = value_of(*warp.fragment(lane));
  if (position == kCentre) return own;
  const auto value_at = [&](uint32_t other) {
    const Fragment* fragment = warp.fragment(other);
    return exec::real_of(fragment != nullptr ? value_of(*fragment) : own, 32);
  };
  double value = value_at(lane);
  for (const uint32_t axis : {0U, 1U}) {
    const uint32_t along = 1U << axis;
    const double offset = static_cast<int16_t>(position >> 16 * axis) / 256.0 - 0.5;
    value += offset * (value_at(lane | along) - value_at(lane & ~along));
  }
  return exec::bits_of_real(value, 32);
}

// How varyings lie in a record, and how they go to registers.
struct VaryingRead {
  Row offsets = {};
  SourceFormat from = SourceFormat::kF32;
  RegisterFormat to = RegisterFormat::kF32;
};

uint32_t component_in(const Fragment& fragment, const VaryingRead& read, uint32_t offset,
                      uint32_t component) {
  const bool is_half = read.from == SourceFormat::kF16 || read.from == SourceFormat::kFlat16;
  const size_t size = is_half ? 2 : 4;
  const auto record = std::as_bytes(std::span(fragment.varyings));
  const size_t place = offset + component * size;
  if (place + size > record.size()) refuse_invalid("it reads past the varyings");
  uint32_t bits = 0;
  std::memcpy(&bits, &record[place], size);
  return read.from == SourceFormat::kF16 ? exec::bits_of_real(exec::real_of(bits, 16), 32) : bits;
}

void load_varying(Warp& warp, const Step& step, const VaryingRead& read) {
  const Instruction& instruction = step.instruction;
  const Row sources = warp.read(instruction.sources[0]);
  for (const uint32_t lane : warp.active()) {
    uint32_t position =
        step.has_position ? position_of(warp, instruction, lane, sources[lane]) : kCentre;
    if (read.from < SourceFormat::kF32) position = kCentre;
    exec::Texel vector = {};
    for (uint32_t i = 0; i < component_count(instruction.get<VectorSize>()); ++i) {
      vector[i] = interpolate(warp, lane, position, [&](const Fragment& fragment) {
        return component_in(fragment, read, read.offsets[lane], i);
      });
    }
    write_vector(warp, lane, instruction.destination, read.to, vector);
  }
}

void load_varying_by_offset(Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  VaryingRead read{warp.read(instruction.sources[1]), instruction.get<SourceFormat>()};
  if (instruction.opcode == Opcode::kLdVarBufImm) read.offsets.fill(instruction.immediate);
  const bool is_half = instruction.type != Type::kF32;
  if (read.from == (is_half ? SourceFormat::kFlat32 : SourceFormat::kFlat16)) {
    internal_error("a flat varying has another size than its registers");
  }
  if (is_half) {
    read.to = read.from == SourceFormat::kFlat16 ? RegisterFormat::kU16 : RegisterFormat::kF16;
  }
  load_varying(warp, step, read);
}

template <unsigned kHandleSource>
void load_varying_by_descriptor(Warp& warp, const Step& step) {
  VaryingRead read{.to = step.instruction.get<RegisterFormat>()};
  const Row handles = handles_of(warp, step, kHandleSource);
  for (const uint32_t lane : warp.active()) {
    read.offsets[lane] =
        descriptor_of(warp, handles[lane], Descriptor::Kind::kAttribute).buffer().address;
  }
  load_varying(warp, step, read);
}

void load_special(Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  const uint32_t count = component_count(instruction.get<VectorSize>());
  if (instruction.immediate + count > Fragment().specials.size()) refuse_unknown_meaning();
  const Row sources = warp.read(instruction.sources[0]);
  for (const uint32_t lane : warp.active()) {
    const uint32_t position = position_of(warp, instruction, lane, sources[lane]);
    exec::Texel vector = {};
    for (uint32_t i = 0; i < count; ++i) {
      vector[i] = interpolate(warp, lane, position, [&](const Fragment& fragment) {
        return fragment.specials[instruction.immediate + i];
      });
    }
    write_vector(warp, lane, instruction.destination, instruction.get<RegisterFormat>(), vector);
  }
}

// No test here fails, and alpha does not go to coverage, so the coverage passes through.
void pass_coverage(Warp& warp, const Step& step, Source source) {
  Row coverage = warp.read(source);
  for (const uint32_t lane : warp.active()) {
    if (warp.helpers().contains(lane)) coverage[lane] = 0;
    warp.fragment(lane)->coverage = coverage[lane];
  }
  warp.write(step, coverage);
}

void test_alpha(Warp& warp, const Step& step) {
  pass_coverage(warp, step, step.instruction.sources[0]);
}

void emit_depth_and_stencil(Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  const Row depths = warp.read(instruction.sources[0]);
  const Row stencils = warp.read(instruction.sources[1]);
  for (const uint32_t lane : warp.active() - warp.helpers()) {
    if (instruction.has(Flag::kDepth)) warp.fragment(lane)->depth = depths[lane];
    if (instruction.has(Flag::kStencil)) warp.fragment(lane)->stencil = stencils[lane];
  }
  pass_coverage(warp, step, instruction.sources[2]);
}

void require_coverage(const Warp& warp, LaneSet lanes, const Row& coverage) {
  for (const uint32_t lane : lanes - warp.helpers()) {
    if (coverage[lane] != warp.fragment(lane)->coverage) {
      internal_error("it is not given the coverage that ATEST or ZS_EMIT left");
    }
  }
}

// Bifrost calls the blend shader itself, and takes the address to return to from the descriptor.
void call_blend_shader(Warp& warp, uint32_t target) {
  const std::span<const Step> steps = warp.shader().code.steps();
  const uint32_t offset = warp.shader().blend_returns[target];
  const auto next =
      std::ranges::find(steps, offset, [](const Step& step) { return step.half->clause_offset; });
  for (const uint32_t lane : warp.active()) {
    warp[kBlendLinkRegister][lane] =
        offset == 0 ? 0 : kCodeAddress + (next - steps.begin()) * sizeof(uint64_t);
  }
  run_blend_shader(warp, warp.active());
}

void blend(Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  const uint32_t descriptor = warp.read(instruction.sources[0])[warp.active().first()];
  const uint32_t target = descriptor >> 16U;
  if (target >= kMaxColourTargets) internal_error("it has no blend descriptor");
  require_coverage(warp, warp.active(), warp.read(instruction.sources[1]));
  const RegisterFormat format =
      step.half ? warp.shader().colour_formats[target] : instruction.get<RegisterFormat>();
  if (descriptor == blend_word(BlendMode::kBlendShader, target)) {
    warp.fragment_state().blend = &step;
    warp.fragment_state().blend_target = target;
    warp.fragment_state().blend_format = format;
    if (step.half) call_blend_shader(warp, target);
    return warp.ignore_flow();
  }
  for (const uint32_t lane : warp.active() - warp.helpers()) {
    warp.fragment(lane)->colours[target] = read_vector(warp, lane, instruction.staging, format);
  }
  if (instruction.flow != Flow::kEnd) warp.send(warp.active(), warp.next() + instruction.immediate);
}

// The indices are a byte each: the sample, the render target, x and y.
exec::Texel& tile_at(const Warp& warp, uint32_t lane, uint32_t indices) {
  constexpr uint32_t kThisPixel = 0xff;
  const uint32_t target = indices >> 8U & 0xffU;
  if (indices >> 24U != kThisPixel || target >= kMaxColourTargets) refuse_unknown_meaning();
  return warp.fragment(lane)->colours[target];
}

void load_tile(Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.has(Flag::kDepthStencil)) refuse_unknown_meaning();
  const Row indices = warp.read(instruction.sources[0]);
  for (const uint32_t lane : warp.active()) {
    write_vector(warp, lane, instruction.destination, instruction.get<RegisterFormat>(),
                 tile_at(warp, lane, indices[lane]));
  }
}

}  // namespace

void run_blend_shader(Warp& warp, LaneSet lanes) {
  const FragmentState& state = warp.fragment_state();
  if (state.blend == nullptr) internal_error("it calls a blend shader with no BLEND");
  require_coverage(warp, lanes, warp[kCoverageRegister]);
  const Instruction& instruction = state.blend->instruction;
  for (const uint32_t lane : lanes) {
    const auto colour_from = [&](uint8_t first) {
      return read_vector(warp, lane, {first, instruction.staging.count}, state.blend_format);
    };
    if (!warp.helpers().contains(lane)) {
      Fragment& fragment = *warp.fragment(lane);
      fragment.colours[state.blend_target] = colour_from(kColourRegister);
      if (state.blend_target == 0) fragment.second_colour = colour_from(kSecondColourRegister);
    }
    for (unsigned i = 0; i < kBlendShaderRegisters; ++i) warp[i][lane] = kRubbish;
    const LaneSet alone(1U << lane);
    const uint32_t link = warp[kBlendLinkRegister][lane];
    if (link == 0) {
      warp.retire(alone);
    } else {
      warp.send(alone, (link - kCodeAddress) / sizeof(uint64_t));
    }
  }
}

Handler fragment_handler(Opcode opcode) {
  switch (opcode) {
    case Opcode::kLdVar:
    case Opcode::kLdVarImm: return load_varying_by_descriptor<1>;
    case Opcode::kLdVarFlat:
    case Opcode::kLdVarFlatImm: return load_varying_by_descriptor<0>;
    case Opcode::kLdVarBuf:
    case Opcode::kLdVarBufImm: return load_varying_by_offset;
    case Opcode::kLdVarSpecial: return load_special;
    case Opcode::kAtest: return test_alpha;
    case Opcode::kZsEmit: return emit_depth_and_stencil;
    case Opcode::kBlend: return blend;
    case Opcode::kLdTile: return load_tile;
    default: return nullptr;
  }
}

}  // namespace kiln::mali::simulator
