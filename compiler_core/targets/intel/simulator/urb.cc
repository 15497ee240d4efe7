#include "compiler_core/targets/intel/simulator/urb.h"

namespace kiln::intel::simulator {
namespace {

// Handles are far apart, so that code which computes with one is caught.
constexpr uint32_t kFirstHandle = 0x2a5;
constexpr uint32_t kHandleStep = 0x1f1;
constexpr uint32_t kHandleBits = 0xffff;
constexpr uint32_t kMaxWords = 8;

}  // namespace

uint32_t Urb::allocate(Use use, uint32_t slots) {
  entries_.push_back({use, std::vector<uint32_t>(size_t{slots} * kSlotWords,
                                                 use == Use::kInput ? kUnpromised : 0)});
  return kFirstHandle + (entries_.size() - 1) * kHandleStep;
}

Urb::Entry& Urb::entry(uint32_t handle) {
  const uint32_t distance = (handle & kHandleBits) - kFirstHandle;
  if (distance % kHandleStep != 0 || distance / kHandleStep >= entries_.size()) {
    refuse_invalid("it names a URB entry that its thread was not given");
  }
  return entries_[distance / kHandleStep];
}

void Urb::write_vertices(const SentMessage& sent, const VertexWrite& write) {
  PayloadReader payload(sent);
  const RegisterWords& header = payload.take_register();
  if (!payload.has_header() || payload.registers_left() % 2 != 0 || !sent.response.empty())
    internal_error("a write of vertices takes a header and pairs of slots");
  if (write.complete != sent.send.end_of_thread)
    internal_error("a thread's vertices are complete at its end, and only then");
  const exec::LaneSet channels(sent.enabled.bits() & header[VertexWrite::kMaskWord] >> 8U);
  for (uint32_t slot = 2 * write.offset; payload.registers_left() != 0; ++slot) {
    const RegisterWords& data = payload.take_register();
    for (const uint32_t channel : channels) {
      const std::span<uint32_t> vertex =
          words(header[kVertexHandleFields[channel / kSlotWords].word]);
      if (slot >= vertex.size() / kSlotWords) refuse_invalid("it writes outside its URB entry");
      vertex[slot * kSlotWords + channel % kSlotWords] = data[channel];
    }
  }
}

void Urb::receive_for_stage(const SentMessage& sent) {
  if (const auto* const write = std::get_if<VertexWrite>(&sent.message))
    return write_vertices(sent, *write);
  const auto* const access = std::get_if<UrbAccess>(&sent.message);
  if (access == nullptr) return Units::receive_for_stage(sent);
  PayloadReader payload(sent);
  const bool is_write = access->direction == Direction::kWrite;
  if (!payload.has_header()) internal_error("a URB message must count its handles as a header");
  if (sent.exec_size > 8) internal_error("it has more channels than its message");
  if (sent.send.end_of_thread && !is_write) internal_error("this message cannot end a thread");
  const exec::Row handles = payload.take_parameter(8);
  const exec::Row offsets = payload.take_parameter(access->per_channel_offsets ? 8 : 0);
  const exec::Row masks = payload.take_parameter(access->component_mask ? 8 : 0);
  const std::span<const RegisterWords> data = sent.payload.last(payload.registers_left());
  const size_t count = is_write ? data.size() : sent.response.size();
  if (count == 0 || count > kMaxWords || data.size() + sent.response.size() != count) {
    internal_error("a URB message must move from one to eight words");
  }

  for (const uint32_t lane : sent.enabled) {
    auto& [use, words] = entry(handles[lane]);
    const uint64_t first = (uint64_t{access->offset} + offsets[lane]) * kSlotWords;
    const uint32_t mask = access->component_mask ? masks[lane] >> 16U : ~0U;
    for (const uint32_t i : exec::LaneSet(mask & exec::LaneSet::below(count).bits())) {
      const bool is_inside = first + i < words.size();
      if (!is_write) {
        sent.response[i][lane] = is_inside ? words[first + i] : kUnpromised;
      } else if (is_inside && use == Use::kOutput) {
        words[first + i] = data[i][lane];
      } else {
        refuse_invalid("it writes outside its URB entry");
      }
    }
  }
}

}  // namespace kiln::intel::simulator
