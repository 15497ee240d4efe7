// Part of abi.h: what the hardware puts in a thread's registers before it starts.

#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "compiler_core/exec/interface.h"
#include "compiler_core/targets/intel/isa/instruction.h"
#include "compiler_core/targets/intel/urb_layout.h"

namespace kiln::intel {

// Haswell runs vertex shaders in vec4 form, with so many vertices in a thread. A register holds a
// slot of each, the first vertex's in its lower half.
inline constexpr uint32_t kVec4Lanes = 2;
constexpr bool has_vec4(Generation generation) { return generation == Generation::kGen7; }
constexpr bool is_vec4(Generation generation, Stage stage) {
  return has_vec4(generation) && stage == Stage::kVertex;
}

// ---- Fields of the first registers

// Bits of a word. Words count from r0.0, so 9 is r1.1.
struct PayloadField {
  uint32_t word = 0;
  uint32_t shift = 0;
  uint32_t bits = 32;
};

// Compute shaders and kernels. An id counts from the dispatch's base.
inline constexpr std::array<PayloadField, 3> kWorkgroupIdFields = {{{1}, {6}, {7}}};
// Both tessellation stages. A thread belongs to one patch.
inline constexpr PayloadField kPatchHandleField = {0};
inline constexpr PayloadField kPatchPrimitiveIdField = {1};
// In vec4 form, the entries of the two vertices.
inline constexpr std::array<PayloadField, kVec4Lanes> kVertexHandleFields = {{{0}, {1}}};
// Haswell. Code must copy a workgroup's place in shared local memory to bits 11:8 of sr0.1.
inline constexpr PayloadField kSharedIndexField = {0, 24, 4};
// Haswell, for each sample: subspan N has sample N plus twice this.
inline constexpr PayloadField kSamplePairField = {0, 6, 2};
// The lowest bit of a geometry shader's instance, in the word of each lane's output handle.
inline constexpr uint32_t kGeometryInstanceShift = 27;

// Those that differ between generations.
struct HeaderFields {
  // Thread N of a patch runs invocations 8 N to 8 N + 7. All eight lanes are enabled.
  PayloadField patch_thread;
  // Fragment shaders. A thread belongs to one primitive.
  PayloadField back_facing;
  PayloadField layer;
  PayloadField viewport_index;
};

constexpr HeaderFields header_fields(Generation generation) {
  if (generation == Generation::kGen12) return {{2, 16, 7}, {9, 15, 1}, {9, 16, 11}, {9, 27, 4}};
  return {{2, 17, 7}, {0, 15, 1}, {0, 16, 11}, {0, 27, 4}};
}

// Words of PixelRegisters::subspans. A subspan is a quad, and four lanes.
inline constexpr uint32_t kSampleIdsWord = 0;  // after Gen7, four bits for each subspan
inline constexpr uint32_t kSubspanWord = 2;    // and the next three: top left x and y, 16 bits each
inline constexpr uint32_t kPixelMaskWord = 7;  // the low 16 bits: lanes that are not helpers

// ---- The parts that a program asks for

// Four registers at most, in SIMD8: a word of each lane in each. In vec4 form, one register, with
// each word in its own channel. Vertex fetch gives 32-bit floats
// and integers, whatever the format, and passes 64-bit numbers through.
//   kAttribute   the vertex attribute at `location`
//   kIds         the words of IdWord
//   kDraw        the draw's index, in word 0
KILN_NAMED_ENUM(ElementSource, kAttribute, kIds, kDraw)
// The base vertex is the first vertex, if the draw has no indices. The ids count from the bases.
enum class IdWord : uint8_t { kBaseVertex, kBaseInstance, kVertexId, kInstanceId };

inline constexpr uint32_t kMaxVertexElements = 32;

struct VertexElement {
  ElementSource source = ElementSource::kAttribute;
  uint8_t location = 0;
  // A bit for each word that is delivered. The others take no register.
  uint8_t words = 0xf;

  void fields(auto&& visit) {
    visit("source", source);
    visit("location", location);
    visit("words", words);
  }
};

// In the hardware's order.
KILN_NAMED_ENUM(Barycentric, kPixel, kCentroid, kSample, kLinearPixel, kLinearCentroid,
                kLinearSample)
inline constexpr uint32_t kBarycentricModes = 6;

// A slot of a vertex, as a fragment shader gets it: two registers, with four words for each of the
// slot's. The value is [0] * b1 + [1] * b2 + [3]. If flat, it is [3], with any bits.
//
// The slots of all attributes lie among 32 that start at an even one. If there are over 16
// attributes, attribute N is the Nth of those. kPrimitiveIdSlot and kPointCoordSlot are exempt
// from the first rule, and the hardware fills them unless a geometry shader does.
struct Attribute {
  uint8_t slot = 0;
  bool flat = false;

  void fields(auto&& visit) {
    visit("slot", slot);
    visit("flat", flat);
  }
};
inline constexpr uint32_t kPointCoordSlot = 0xff;
inline constexpr uint32_t kMaxAttributes = 32;
inline constexpr uint32_t kMaxSwizzledAttributes = 16;

inline constexpr uint32_t kMaxPushedRegisters = 64;
// A stage that is not a fragment shader takes at most this many registers of inputs.
inline constexpr uint32_t kMaxInputRegisters = 120;

// Each member is for the stages named above it.
struct Payload {
  // Any: the words and ranges of Program, and any padding.
  uint32_t pushed_registers = 0;

  // Vertex. There may be none.
  std::vector<VertexElement> elements;

  // Tessellation evaluation and geometry: the slots that arrive in registers, of the patch or of
  // each vertex. Both numbers are even. Code reads the others from the URB, as a geometry
  // shader of several instances does all.
  uint32_t first_input_slot = 0;
  uint32_t input_slots = 0;
  // Geometry.
  bool primitive_id = false;
  bool vertex_handles = false;

  // Fragment. A bit for each Barycentric.
  uint8_t barycentrics = 0;
  bool depth = false;
  bool w = false;
  bool sample_position = false;
  bool coverage = false;
  std::vector<Attribute> attributes;

  // Compute: how many of x, y and z. Always 3 for a kernel.
  uint32_t local_id_axes = 0;

  void fields(auto&& visit) {
    visit("pushed_registers", pushed_registers);
    visit("element", elements);
    visit("first_input_slot", first_input_slot);
    visit("input_slots", input_slots);
    visit("primitive_id", primitive_id);
    visit("vertex_handles", vertex_handles);
    visit("barycentrics", barycentrics);
    visit("depth", depth);
    visit("w", w);
    visit("sample_position", sample_position);
    visit("coverage", coverage);
    visit("attribute", attributes);
    visit("local_id_axes", local_id_axes);
  }
};

// Skylake's workaround 0877: it may hang if a fragment thread has neither of these.
inline bool is_safe_to_dispatch(Generation generation, const Payload& fragment) {
  return generation != Generation::kGen9 || fragment.pushed_registers != 0 ||
         !fragment.attributes.empty();
}

// ---- Where they lie. Each number is a first register, or 0 for a part that is absent.

// For up to 16 lanes of a fragment thread.
struct PixelRegisters {
  uint32_t subspans = 0;
  // b1 and then b2 for the first eight lanes, and the same for the next eight.
  std::array<uint32_t, kBarycentricModes> barycentrics = {};
  uint32_t depth = 0;
  // Not its reciprocal, which a fragment's coordinate has.
  uint32_t w = 0;
  // x and y of each lane, a byte each, in sixteenths of a pixel.
  uint32_t sample_position = 0;
  uint32_t coverage = 0;
};

struct PayloadLayout {
  // Vertex, tessellation evaluation and geometry: the entry that each lane writes.
  uint32_t output_handles = 0;
  // Word N is vertex N's. A geometry shader of one instance has a register for each vertex instead:
  // its lanes are primitives, where those of any other are instances of one primitive.
  uint32_t vertex_handles = 0;
  // Tessellation evaluation: u, v and w.
  uint32_t tess_coord = 0;
  // Geometry.
  uint32_t primitive_id = 0;
  // Fragment. The second is for lanes 16 to 31.
  std::array<PixelRegisters, 2> pixels = {};
  // Compute and kernels: 16 bits a lane. Invocations fill threads in order of local index.
  std::array<uint32_t, 3> local_ids = {};

  uint32_t pushed = 0;
  // Vertex: the elements' words. Tessellation evaluation: a register for each pair of slots.
  // Geometry: a register for each word, vertex after vertex. Fragment: the attributes.
  uint32_t inputs = 0;
  // The first register past the payload.
  uint32_t end = 0;
};

// `lanes` is Program::lanes.
inline PayloadLayout lay_out_payload(const exec::Launch& launch, uint32_t lanes,
                                     const Payload& payload) {
  PayloadLayout layout{.end = 1};
  const auto take = [&](uint32_t count) { return count == 0 ? 0 : (layout.end += count) - count; };
  const auto take_if = [&](bool is_present, uint32_t count) {
    return is_present ? take(count) : 0;
  };
  uint32_t inputs = 0;
  switch (launch.stage) {
    case Stage::kVertex:
      layout.output_handles = take_if(lanes != kVec4Lanes, 1);
      for (const VertexElement& element : payload.elements)
        inputs += lanes == kVec4Lanes ? 1 : std::popcount(element.words);
      break;
    case Stage::kTessControl: layout.vertex_handles = take(kMaxPatchVertices / 8); break;
    case Stage::kTessEvaluation:
      layout.tess_coord = take(3);
      layout.output_handles = take(1);
      inputs = payload.input_slots / 2;
      break;
    case Stage::kGeometry:
      layout.output_handles = take(1);
      layout.primitive_id = take_if(payload.primitive_id, 1);
      layout.vertex_handles = take_if(payload.vertex_handles,
                                      launch.geometry_instances > 1 ? 1 : launch.input_vertices);
      inputs = launch.input_vertices * payload.input_slots * kSlotWords;
      break;
    case Stage::kFragment: {
      const auto halves = std::span(layout.pixels).first(lanes == 32 ? 2 : 1);
      const uint32_t word = lanes == 8 ? 1 : 2;
      for (PixelRegisters& half : halves) half.subspans = take(1);
      for (PixelRegisters& half : halves) {
        for (uint32_t mode = 0; mode < kBarycentricModes; ++mode) {
          half.barycentrics[mode] = take_if((payload.barycentrics >> mode & 1U) != 0, 2 * word);
        }
        half.depth = take_if(payload.depth, word);
        half.w = take_if(payload.w, word);
        half.sample_position = take_if(payload.sample_position, 1);
        half.coverage = take_if(payload.coverage, word);
      }
      inputs = 2 * payload.attributes.size();
      break;
    }
    default:
      for (uint32_t axis = 0; axis < 3; ++axis) {
        layout.local_ids[axis] = take_if(axis < payload.local_id_axes, lanes == 32 ? 2 : 1);
      }
  }
  layout.pushed = take(payload.pushed_registers);
  layout.inputs = take(inputs);
  return layout;
}

}  // namespace kiln::intel
