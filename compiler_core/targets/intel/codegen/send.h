// What an Op::kSend and an Op::kPayloadOp mean. Like all machine code, they suit any width.

#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "compiler_core/targets/intel/codegen/ops.h"
#include "compiler_core/targets/intel/isa/messages.h"

namespace kiln::intel::codegen {

inline constexpr unsigned kOwordWords = 4;
// Of r0. Its low ten bits mean something else.
inline constexpr unsigned kScratchBaseWord = 5;
// The rest of r0.3 means something else in a sampler's header.
inline constexpr uint32_t kSamplerPointerMask = ~31U;

// A message, less all that depends on the width. If its result is a scalar, it is sent once for the
// whole thread, and its parts are uniform.
struct Request {
  Message message;
  // The most lanes that one message can take.
  uint8_t most_lanes = 16;
  bool has_header = false;
  bool ends_thread = false;
  // Gen7 has no second payload, so what follows a header is copied to it.
  bool is_one_payload = false;
  // The hardware wants a lane's two words side by side: in the first part, and in the other two.
  bool has_wide_address = false;
  bool has_wide_data = false;
  // For a render target: the first and the last unit of the second part.
  bool has_first_alpha = false;
  bool has_stencil = false;
  // Dword 2 of a header. For a barrier, the bits of the first part that go there.
  uint32_t header_bits = 0;
  // If not 0, a thread that has this many lanes is alone in its workgroup, and sends nothing.
  uint32_t invocations = 0;
};

// The operands of an Op::kSend. Any may be null.
struct Parts {
  // The payload, as two runs of lane units or of the thread's payload. With a header, only a render
  // target has a first part: its sample mask.
  Term first = null_term();
  Term second = null_term();
  // Uniform words: one to add to the descriptor, a bindless surface, and a header's samplers.
  Term entries = null_term();
  Term handle = null_term();
  Term samplers = null_term();

  static Parts of(std::span<const Term> terms) {
    return {terms[0], terms[1], terms[2], terms[3], terms[4]};
  }
  std::array<Term, 5> terms() const { return {first, second, entries, handle, samplers}; }
};

inline bool is_present(const Term& term) { return !has_tag(term, Tag::kNull); }

// The staging registers that expand_message will use.
unsigned staging_for(const Request& request, const Parts& parts, const Term& result,
                     unsigned width);

// The detail of an Op::kPayloadOp. Its first operand, if it has one, is a term of the payload.
enum class PayloadOp : uint8_t {
  // With no result.
  kKeepSubnormals,
  kFindSharedMemory,
  kSortBarycentrics,  // Puts b1 of all a bank's lanes before b2.
  // With a lane value as result.
  kRoom,  // Any bits: a register of its own, where a message will put its header.
  kLane,
  kPixelX,  // From the subspans' corners.
  kPixelY,
  kBitOfLane,        // From a mask.
  kNibbleOfSubspan,  // Likewise.
  kIndexed,          // The word that is as many bytes further on as the second operand says.
};

}  // namespace kiln::intel::codegen
