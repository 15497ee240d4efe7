// Turns a Request into sends of the chosen width, with their headers and descriptors.

#include <algorithm>
#include <bit>
#include <utility>
#include <variant>

#include "compiler_core/targets/intel/codegen/expansion.h"
#include "compiler_core/targets/intel/codegen/thread.h"

namespace kiln::intel::codegen {
namespace {

constexpr unsigned kTargetHeaderRegisters = 2;
constexpr Operand kThreadHeader = Operand::grf(0);

template <typename Kind>
bool is(const Request& request) {
  return std::holds_alternative<Kind>(request.message);
}

unsigned units_of(const Term& term) { return is_present(term) ? term.size : 0; }

// A run's units are side by side for a whole bank. For fewer lanes, they must be copied together.
bool is_staged(const Term& run, bool is_wide, const Request& request, unsigned width) {
  return units_of(run) > 1 && (is_wide || request.most_lanes < std::min(width, kBankLanes));
}

bool follows_header(const Request& request) { return request.is_one_payload && request.has_header; }

// For each eight lanes. The response goes where the payload was.
unsigned staged_units(const Request& request, const Parts& parts, const Term& result,
                      unsigned width) {
  const auto count = [&](const Term& run, bool is_wide) {
    return is_staged(run, is_wide, request, width) ? units_of(run) : 0;
  };
  const unsigned payload = follows_header(request) ? units_of(parts.second)
                                                   : count(parts.first, request.has_wide_address) +
                                                         count(parts.second, request.has_wide_data);
  return std::max(payload, count(result, request.has_wide_data));
}

// The registers before a render target's colours.
unsigned target_prefix(const Request& request, const Parts& parts) {
  return (request.has_header ? kTargetHeaderRegisters : 0) + units_of(parts.first);
}

// The last write puts a bare header straight below its colours, where nothing is live.
bool is_built_at_top(const Request& request, const Parts& parts) {
  return request.ends_thread && !is_present(parts.first) && !request.has_stencil;
}

bool is_simd4x2(const Message& message) {
  return std::visit(
      []<typename Kind>(const Kind& kind) {
        if constexpr (requires { kind.channels; }) return kind.channels == kSimd4x2;
        return std::is_same_v<Kind, VertexWrite>;
      },
      message);
}

Message for_lanes(Message message, Slice slice) {
  std::visit(
      [&]<typename Kind>(Kind& kind) {
        if constexpr (requires { kind.channels; }) {
          if (kind.channels != kSimd4x2)
            kind.channels = std::max<uint8_t>(slice.lanes, kRegisterWords);
        } else if constexpr (std::is_same_v<Kind, RenderTargetWrite>) {
          kind.upper_channels = slice.bank() != 0;
          if (slice.lanes == kBankLanes) kind.layout = ColourLayout::kSimd16;
        } else if constexpr (requires { kind.upper_channels; }) {
          kind.upper_channels = slice.first % kBankLanes != 0;
        }
      },
      message);
  return message;
}

// Consecutive registers.
struct Span {
  Operand first = Operand::null();
  unsigned registers = 0;
};

class MessageExpansion {
 public:
  MessageExpansion(Expansion& out, const Step& step, Predication predication)
      : out_(out),
        predication_(predication),
        request_(out.selected().requests[step.detail.bits]),
        parts_(Parts::of(step.operands)),
        result_(step.results.empty() ? null_term() : step.results[0]) {}

  void run() {
    if (request_.invocations != 0 && request_.invocations <= out_.width()) return;
    if (is<Fence>(request_)) return fence();
    if (is<Barrier>(request_)) return barrier();
    if (is<EndThread>(request_)) return end_compute_thread();
    if (is<VertexWrite>(request_)) return write_vertices();
    if (is<RenderTargetWrite>(request_)) {
      for (const Slice slice : out_.slices()) write_render_target(slice);
      return;
    }
    if (result_.is_shared) return send_once();
    send_for_lanes();
  }

 private:
  bool is_gen12() const { return out_.generation() == Generation::kGen12; }
  Operand uniform(const Term& term) const { return out_.locate(term, {}); }
  Span span_of(const Term& run, Slice slice) const {
    if (!is_present(run)) return {};
    return {Operand::grf(out_.locate(run, slice).number), run.size * slice.registers()};
  }
  void for_thread(Opcode opcode, unsigned channels, Operand to, Operand a, Operand b = {}) {
    out_.emit(Instruction(opcode, channels).unmasked().to(to).from(a, b));
  }
  void copy_registers(Operand to, Span from) {
    for (unsigned done = 0; done < from.registers; done += 2) {
      for_thread(Opcode::kMov, std::min(from.registers - done, 2U) * kRegisterWords,
                 Operand::grf(to.number + done), Operand::grf(from.first.number + done));
    }
  }

  // Every slice has the same descriptor in a0, unless it names its half of the bank.
  void address(unsigned word, const Term& computed, uint32_t constant) {
    if (std::exchange(in_address_[word], constant) == constant) return;
    for_thread(Opcode::kAdd, 1, Operand::address(word, Type::kUD), uniform(computed),
               Operand::ud(constant));
  }

  void emit_send(Instruction send, Slice slice, Span first, Span second, Span response) {
    if (first.registers == 0) std::swap(first, second);
    // They have been put side by side.
    if (request_.is_one_payload) first.registers += std::exchange(second, {}).registers;
    const bool has_header =
        request_.has_header || is<UrbAccess>(request_) || is<VertexWrite>(request_);
    Send described = describe(for_lanes(request_.message, slice),
                              {first.registers, second.registers, response.registers, has_header});
    described.end_of_thread = request_.ends_thread && is_last(slice);
    described.legacy = request_.is_one_payload;
    send.align16 = request_.is_one_payload && is_simd4x2(request_.message);
    // Two fused threads would share one header.
    described.serialise = is_gen12() && is_present(parts_.samplers);
    if (is_present(parts_.entries)) {
      address(0, parts_.entries, described.descriptor);
      described.descriptor_in_address = true;
    }
    if (is_present(parts_.handle)) {
      address(1, parts_.handle, described.extended | index_of(described.function));
      described.extended_address = 1;
    }
    out_.emit(predication_.apply(
        send.to(response.first).from(first.first, second.first).with(described)));
  }
  bool is_last(Slice slice) const {
    return slice.lanes == 1 || slice.first + slice.lanes == out_.width();
  }
  void emit_unmasked(unsigned channels, Span payload, Span response = {}) {
    emit_send(Instruction(Opcode::kSend, channels).unmasked(), {}, payload, {}, response);
  }

  // ---- For each lane

  Span build_header(Operand header) {
    if (!is<SamplerMessage>(request_)) {
      // A typed message's enables every pixel, and leaves the choice to the mask.
      for_thread(Opcode::kMov, kRegisterWords, header, Operand::ud(0));
      for_thread(Opcode::kMov, 1, header.scalar(kPixelMaskWord), Operand::ud(UINT16_MAX));
      return {header, 1};
    }
    for_thread(Opcode::kMov, kRegisterWords, header, is_gen12() ? Operand::ud(0) : kThreadHeader);
    if (request_.header_bits != 0 || !is_gen12()) {
      for_thread(Opcode::kMov, 1, header.scalar(2), Operand::ud(request_.header_bits));
    }
    if (is_present(parts_.samplers)) {
      for_thread(Opcode::kMov, 1, header.scalar(3), uniform(parts_.samplers));
    } else if (is_gen12()) {
      for_thread(Opcode::kAnd, 1, header.scalar(3), kThreadHeader.scalar(3),
                 Operand::ud(kSamplerPointerMask));
    }
    return {header, 1};
  }

  // Calls `move(staged, lanes, unit)` for each piece of a run that lies from staging register `at`.
  void for_each_piece(const Term& run, bool is_wide, Slice slice, unsigned at, auto&& move) {
    const unsigned groups = slice.registers();
    for (unsigned unit = 0; unit < run.size; ++unit) {
      for (unsigned group = 0; group < groups; ++group) {
        const Slice lanes = {static_cast<uint8_t>(slice.first + (group * kRegisterWords)),
                             kRegisterWords};
        move(is_wide
                 ? out_.staging(at + (2 * (unit / 2 * groups + group))).element(unit % 2).stride(2)
                 : out_.staging(at + (unit * groups) + group),
             lanes, unit);
      }
    }
  }

  Span payload_part(const Term& run, bool is_wide, Slice slice, unsigned& next) {
    if (!is_present(run) ||
        (!follows_header(request_) && !is_staged(run, is_wide, request_, out_.width())))
      return span_of(run, slice);
    if (is_staged(run, is_wide, request_, out_.width())) {
      for_each_piece(run, is_wide, slice, next, [&](Operand staged, Slice lanes, unsigned unit) {
        out_.copy(staged, lanes, run, unit);
      });
    } else {
      copy_registers(out_.staging(next), span_of(run, slice));
    }
    const Span span = {out_.staging(next), run.size * slice.registers()};
    next += span.registers;
    return span;
  }

  // A bank's messages are all sent before any response is waited for.
  void send_for_lanes() {
    const bool repeats_header = follows_header(request_);
    Span header = {.registers = request_.has_header ? 1U : 0U};
    if (request_.has_header && !repeats_header) header = build_header(out_.staging(0));
    const unsigned units =
        staged_units(request_, parts_, result_, out_.width()) + (repeats_header ? 1 : 0);
    const bool stages_result = is_staged(result_, request_.has_wide_data, request_, out_.width());
    const auto staging_of = [&](Slice slice) {
      return header.registers + (slice.first % kBankLanes / kRegisterWords * units);
    };
    const std::span<const Slice> slices = out_.slices(request_.most_lanes);
    const size_t in_bank = slices.size() / out_.slices().size();
    for (size_t start = 0; start < slices.size(); start += in_bank) {
      for (const Slice slice : slices.subspan(start, in_bank)) {
        unsigned next = staging_of(slice);
        if (repeats_header) header = build_header(out_.staging(next - 1));
        const Span first = request_.has_header
                               ? header
                               : payload_part(parts_.first, request_.has_wide_address, slice, next);
        const Span second = payload_part(parts_.second, request_.has_wide_data, slice, next);
        Span response = span_of(result_, slice);
        if (stages_result) response.first = out_.staging(staging_of(slice));
        emit_send(slice.instruction(Opcode::kSend), slice, first, second, response);
      }
      if (!stages_result) continue;
      for (const Slice slice : slices.subspan(start, in_bank)) {
        for_each_piece(result_, request_.has_wide_data, slice, staging_of(slice),
                       [&](Operand staged, Slice lanes, unsigned unit) {
                         out_.emit(lanes.instruction(Opcode::kMov)
                                       .to(out_.locate(result_, lanes, unit))
                                       .from(staged));
                       });
      }
    }
  }

  // No lane waits elsewhere at the end of a thread, so the header may take a lane value's register.
  void write_vertices() {
    const Slice slice = out_.slices()[0];
    const Span payload = span_of(parts_.first, slice);
    copy_registers(payload.first, {kThreadHeader, 1});
    for_thread(Opcode::kOr, 1, payload.first.scalar(VertexWrite::kMaskWord),
               kThreadHeader.scalar(VertexWrite::kMaskWord),
               Operand::ud(VertexWrite::kAllChannels));
    emit_send(slice.instruction(Opcode::kSend), slice, payload, {}, {});
  }

  // ---- For the whole thread

  // The payload is built in the response, so that such messages do not wait for each other.
  void send_once() {
    const Operand own = Operand::grf(uniform(result_).number);
    const Span response = {own, result_.size / kRegisterWords};
    if (is<SamplerMessage>(request_)) {
      for_thread(Opcode::kMov, kRegisterWords, own, uniform(parts_.first));
      return emit_unmasked(kRegisterWords, {own, 1}, response);
    }
    for_thread(Opcode::kMov, 1, own.scalar(request_.has_wide_address ? 0 : 2),
               uniform(parts_.first));
    if (request_.has_wide_address)
      for_thread(Opcode::kMov, 1, own.scalar(1), uniform(parts_.second));
    if (const auto* block = std::get_if<BlockAccess>(&request_.message)) {
      return emit_unmasked(std::clamp(block->owords * kOwordWords, kRegisterWords, kBankLanes),
                           {own, 1}, response);
    }
    // The other seven addresses are not looked at.
    const unsigned components = std::get<UntypedAccess>(request_.message).components;
    emit_unmasked(1, {own, 2}, {own, static_cast<unsigned>(std::popcount(components))});
  }

  void fence() {
    if (is_gen12() && std::get<Fence>(request_.message).surface == kSharedLocalMemory) {
      // Wa_14014063774: the fence may otherwise overtake earlier writes.
      out_.emit(Instruction(Opcode::kSync).unmasked().with(Sync::kAllWritten));
    }
    emit_unmasked(1, {kThreadHeader, 1}, {out_.staging(0), 1});
    out_.emit(Instruction(Opcode::kSync).unmasked().from(out_.staging(0)));
  }

  void barrier() {
    for_thread(Opcode::kAnd, kRegisterWords, out_.staging(0), uniform(parts_.first),
               Operand::ud(request_.header_bits));
    emit_unmasked(1, {out_.staging(0), 1});
    const Operand notification = Operand::in(File::kNotification, 0, Type::kUD).stride(0);
    out_.emit(is_gen12()
                  ? Instruction(Opcode::kSync).unmasked().with(Sync::kBarrier)
                  : Instruction(Opcode::kWait).unmasked().to(notification).from(notification));
  }

  void end_compute_thread() {
    const Operand top = Operand::grf(kRegisterCount - 1);
    copy_registers(top, {kThreadHeader, 1});
    emit_unmasked(kRegisterWords, {top, 1});
  }

  // ---- Render targets

  // Before Gen12: r0 and the bank's subspans, with a few words changed.
  void target_header(Operand header, Slice slice) {
    const Operand subspans =
        Operand::grf(out_.locate(uniform_at(Zone::kSubspans, 0), slice).number);
    const Operand second = Operand::grf(header.number + 1);
    copy_registers(header, {kThreadHeader, slice.bank() == 0 ? 2U : 1U});
    if (slice.bank() != 0) copy_registers(second, {subspans, 1});
    const uint32_t present = (request_.has_first_alpha ? RenderTargetWrite::kSource0AlphaBit : 0) |
                             (request_.has_stencil ? RenderTargetWrite::kStencilBit : 0);
    if (present != 0) for_thread(Opcode::kOr, 1, header, kThreadHeader, Operand::ud(present));
    if (request_.header_bits != 0) {
      for_thread(Opcode::kMov, 1, header.scalar(2), Operand::ud(request_.header_bits));
    }
    if (predication_.how != Predicate::kNone) {
      for_thread(Opcode::kNot, 1, second.element(kPixelMaskWord).as(Type::kUW),
                 flag_operand(slice.bank() == 0 ? Flag::k10 : Flag::k11));
    }
  }

  // The low part of each lane's word, with no gaps.
  void pack(Operand to, Type type, Slice slice, const Term& run, unsigned unit) {
    out_.emit(slice.instruction(Opcode::kMov)
                  .unmasked()
                  .to(to.as(type).stride(1))
                  .from(out_.locate(as(type, run), slice, unit)));
  }

  void write_render_target(Slice slice) {
    const bool is_end = request_.ends_thread && is_last(slice);
    Span colours = span_of(parts_.second, slice);
    Span prefix = {.registers = target_prefix(request_, parts_)};
    const Operand top = Operand::grf(kRegisterCount - colours.registers - prefix.registers);
    if (prefix.registers != 0 || request_.has_stencil) {
      prefix.first = is_end && is_built_at_top(request_, parts_) ? top : out_.staging(0);
    }
    if (request_.has_header) target_header(prefix.first, slice);
    if (is_present(parts_.first)) {
      pack(out_.staging(prefix.registers - 1), Type::kUW, slice, parts_.first, 0);
    }
    if (request_.has_stencil) {
      copy_registers(out_.staging(prefix.registers), {colours.first, colours.registers - 1});
      prefix.registers += std::exchange(colours, {}).registers;
      pack(out_.staging(prefix.registers - 1), Type::kUB, slice, parts_.second,
           parts_.second.size - 1);
    }
    if (request_.is_one_payload && prefix.registers != 0 && !is_end) {
      copy_registers(out_.staging(prefix.registers), colours);
    }
    if (is_end && prefix.registers != 0 && prefix.first != top) {
      copy_registers(top, prefix);
      prefix.first = top;
    }
    emit_send(slice.instruction(Opcode::kSendc), slice, prefix, colours, {});
  }

  Expansion& out_;
  const Predication predication_;
  const Request& request_;
  const Parts parts_;
  const Term result_;
  std::array<uint32_t, 2> in_address_ = {};
};

}  // namespace

unsigned staging_for(const Request& request, const Parts& parts, const Term& result,
                     unsigned width) {
  if (is<Fence>(request) || is<Barrier>(request)) return 1;
  const unsigned groups = std::min(width, kBankLanes) / kRegisterWords;
  if (is<RenderTargetWrite>(request)) {
    if (width <= kBankLanes && is_built_at_top(request, parts)) return 0;
    const unsigned prefix = target_prefix(request, parts);
    if (request.is_one_payload && prefix != 0) return prefix + (groups * parts.second.size);
    return prefix + (request.has_stencil ? parts.second.size : 0);
  }
  if (result.is_shared) return 0;
  const unsigned headers = follows_header(request) ? groups : 1;
  return (request.has_header ? headers : 0) +
         (groups * staged_units(request, parts, result, width));
}

void expand_message(Expansion& out, const Step& step, Predication predication) {
  MessageExpansion(out, step, predication).run();
}

}  // namespace kiln::intel::codegen
