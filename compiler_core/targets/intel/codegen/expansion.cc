// Finds the registers of a term, and cuts an instruction to the channels that the hardware allows.

#include "compiler_core/targets/intel/codegen/expansion.h"

#include <algorithm>
#include <array>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/channels.h"

namespace kiln::intel::codegen {
namespace {

constexpr unsigned kGroupLanes = 8;

// All the slices of 4 lanes, then those of 8, then those of 16.
constexpr auto kSlices = [] {
  std::array<Slice, 14> slices;
  size_t count = 0;
  for (uint8_t lanes = 4; lanes <= kBankLanes; lanes *= 2) {
    for (unsigned first = 0; first < kWidths.back(); first += lanes)
      slices[count++] = {static_cast<uint8_t>(first), lanes};
  }
  return slices;
}();

constexpr Slice kOneChannel;

// The type that holds the same number in a whole word.
Type word_type(Type type) {
  if (is_float(type)) return type;
  return is_signed_integer(type) ? Type::kD : Type::kUD;
}

// Gen7 has no type for half floats, but an opcode for each conversion.
void name_half_conversion(Instruction& move) {
  for (const auto [half, opcode] : {std::pair(&move.destination, Opcode::kF32to16),
                                    std::pair(move.sources.data(), Opcode::kF16to32)}) {
    if (half->type != Type::kHF) continue;
    half->type = Type::kW;
    move.opcode = opcode;
  }
}

}  // namespace

Step step_of(const backend::Program& program, const backend::Instruction& instruction) {
  const Detail detail = Detail::of(instruction);
  const std::span<const Term> operands = program.operands_of(instruction);
  const size_t compared = size_t{2} * detail.test.size();
  return {instruction.opcode_as<Op>(), detail, program.results_of(instruction),
          operands.first(operands.size() - compared), operands.last(compared)};
}

Expansion::Expansion(const Selected& selected, Generation generation, const RegisterLayout& layout)
    : selected_(selected),
      generation_(generation),
      layout_(layout),
      frame_(selected.frames[width_index(layout.width)]) {}

std::span<const Slice> Expansion::slices(unsigned most_lanes) const {
  const unsigned lanes = std::min({most_lanes, width(), kBankLanes});
  return std::span(kSlices).subspan(kSlices.size() + 2 - (2 * kWidths.back() / lanes),
                                    width() / lanes);
}

std::span<const Slice> Expansion::slices_for(const Term& result) const {
  return result.is_shared ? std::span(&kOneChannel, 1) : slices();
}

Operand Expansion::locate(const Term& term, Slice slice, unsigned word) const {
  const View view = view_of(term);
  const unsigned lane = slice.first % kBankLanes;
  unsigned byte = view.byte;
  unsigned step = 0;
  if (term.is_shared) {
    byte += (layout_.first_scalar * kRegisterBytes) + ((term.reg + word) * kWordBytes);
  } else if (term.is_value()) {
    const unsigned from_top = (kRegisterCount - term.reg - word) * slices()[0].registers();
    const unsigned below = slice.bank() == 0 ? layout_.bank_distance : 0;
    byte += ((kRegisterCount - from_top - below) * kRegisterBytes) + (lane * kWordBytes);
    step = kWordBytes / size_of(view.type);
  } else if (has_tag(term, Tag::kPayload)) {
    const PayloadPlace place = payload_place(term);
    const Area& area = frame_.areas[backend::index_of(place.area)];
    const unsigned lane_bytes = place.step * size_of(view.type);
    const unsigned group_bytes = area.group_step != 0 ? area.group_step : kGroupLanes * lane_bytes;
    byte += area.first_byte[slice.bank()] + place.byte + (word * kWordBytes) +
            (lane / kGroupLanes * group_bytes) + (lane % kGroupLanes * lane_bytes);
    step = place.step;
  } else if (has_tag(term, Tag::kImmediate)) {
    return Operand::immediate(view.type, term.bits);
  } else {
    return Operand::null(view.type);
  }
  Operand operand = Operand::grf(0, view.type).advanced(byte).stride(step);
  if (view.is_swizzled && step != 0) {
    // What Align1 can do: repeat one channel of each vertex.
    const auto row = static_cast<uint8_t>(kChannels * step);
    operand = operand.advanced(picked_by(view.swizzle, 0) * kWordBytes).with({row, kChannels, 0});
  }
  operand.negate = view.negate;
  operand.absolute = view.absolute;
  return operand;
}

Operand Expansion::staging(unsigned index, Type type) const {
  if (layout_.first_staging + index >= layout_.first_scalar) {
    internal_error("a staging register was not reserved");
  }
  return Operand::grf(layout_.first_staging + index, type);
}

// Each lane reads and writes only its own word of a value, so halves cannot disturb each other.
unsigned Expansion::most_lanes(const Instruction& model, const Term& result,
                               std::span<const Term> sources) const {
  if (model.math >= Math::kQuotientAndRemainder) return kGroupLanes;
  const Type made = view_of(result).type;
  for (const Term& source : sources) {
    if (has_tag(source, Tag::kImmediate)) continue;
    const Type read = view_of(source).type;
    if (read == Type::kHF && generation_ != Generation::kGen7 &&
        (made == Type::kF || model.opcode == Opcode::kMath))
      return kGroupLanes;
    if (!has_tag(source, Tag::kPayload)) continue;
    const PayloadPlace place = payload_place(source);
    const bool is_packed = place.step != 0 && place.step * size_of(read) < kWordBytes;
    // Gen7 fills two registers from one only if that is the first source, and of 16-bit words.
    const bool widens = &source == sources.data() && size_of(read) == 2;
    if (generation_ == Generation::kGen7 && is_packed && !widens) return kGroupLanes;
    if (frame_.areas[backend::index_of(place.area)].group_step != 0 ||
        place.step * size_of(read) > kWordBytes) {
      return kGroupLanes;
    }
  }
  return kBankLanes;
}

bool Expansion::is_align16(const Instruction& model, Slice slice, const Term& result,
                           std::span<const Term> sources) const {
  const auto is_word = [](const Term& term) { return size_of(view_of(term).type) == kWordBytes; };
  return selected_.is_vec4 && slice.lanes == kGroupLanes && !model.write_accumulator &&
         is_word(result) && std::ranges::all_of(sources, is_word);
}

void Expansion::emit_align16(Instruction model, const Term& result, std::span<const Term> sources) {
  constexpr unsigned kVectorBytes = kChannels * kWordBytes;
  const Slice all = slices()[0];
  const auto whole = [&](const Term& term) {
    View view = view_of(term);
    view.is_swizzled = false;
    return locate(viewed(term, view), all);
  };
  const bool is_ternary = sources.size() == kMaxSources;
  std::array<Operand, kMaxSources> places{};
  for (size_t index = 0; index < sources.size(); ++index) {
    const View view = view_of(sources[index]);
    Operand& place = places[index] = whole(sources[index]);
    if (sources[index].is_in_lanes()) {
      place = place.swizzled(view.is_swizzled ? view.swizzle : Operand::kInOrder);
    } else if (place.is_general() && !is_ternary) {
      place = place.swizzled(
          view.is_swizzled ? view.swizzle : repeating(place.offset % kVectorBytes / kWordBytes), 0);
      place.offset -= place.offset % kVectorBytes;
    }
  }
  model.channels = all.lanes;
  model.align16 = !is_ternary;
  if (view_of(result).is_swizzled) model.write_mask = view_of(result).swizzle;
  emit(model.to(whole(result)).from(places[0], places[1], places[2]));
}

void Expansion::emit(Instruction model, Slice slice, const Term& result,
                     std::span<const Term> sources) {
  if (is_align16(model, slice, result, sources)) return emit_align16(model, result, sources);
  model.no_mask |= result.is_shared;
  model.channels = slice.lanes <= kGroupLanes ? slice.lanes : most_lanes(model, result, sources);
  for (unsigned first = slice.first; first < slice.first + slice.lanes; first += model.channels) {
    const Slice part = {static_cast<uint8_t>(first), model.channels};
    std::array<Operand, kMaxSources> places{};
    for (size_t index = 0; index < sources.size(); ++index) {
      places[index] = locate(sources[index], part);
    }
    code_.emplace_back(model)
        .at_channel(first)
        .to(locate(result, part))
        .from(places[0], places[1], places[2]);
    if (generation_ == Generation::kGen7) name_half_conversion(code_.back());
  }
}

void Expansion::copy(Operand to, Slice slice, const Term& from, unsigned word) {
  const Term source = size_of(view_of(from).type) == kWordBytes ? as(Type::kUD, from) : from;
  const Instruction move(Opcode::kMov);
  const unsigned lanes = std::min<unsigned>(slice.lanes, most_lanes(move, Term(), {&source, 1}));
  for (unsigned done = 0; done < slice.lanes; done += lanes) {
    const Slice part = {static_cast<uint8_t>(slice.first + done), static_cast<uint8_t>(lanes)};
    const Operand place = locate(source, part, word);
    emit(part.instruction(Opcode::kMov)
             .to(to.as(word_type(place.type)).element(done * to.region.step()))
             .from(place));
  }
}

void Expansion::move(const Term& to, const Term& from) {
  const Term result = as(word_type(view_of(from).type), to);
  for (const Slice slice : slices()) emit(Instruction(Opcode::kMov), slice, result, {&from, 1});
}

}  // namespace kiln::intel::codegen
