#include "compiler_core/targets/mali/bifrost/packing.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace kiln::mali::bifrost {
namespace {

using Wide = unsigned __int128;

// What is cut up among the quadwords: tuples 0 to 7, and these.
enum Item : uint8_t { kHeader = kMaxTuples, kLoneConstant, kLoneMode, kItemCount };
using Items = std::array<Wide, kItemCount>;

struct Piece {
  uint8_t item = 0;
  uint8_t from = 0;
  uint8_t width = 0;
  uint8_t at = 0;

  Wide mask() const { return (Wide{1} << width) - 1; }
};

// A tuple has 78 bits. The top three lie apart from the others.
constexpr Piece body(uint8_t tuple) { return {tuple, 0, 75, 8}; }
constexpr Piece front(uint8_t tuple) { return {tuple, 0, 45, 83}; }
constexpr Piece back(uint8_t tuple) { return {tuple, 45, 30, 83}; }
constexpr Piece top(uint8_t tuple, uint8_t at) { return {tuple, 75, 3, at}; }
constexpr Piece kHeaderPiece = {kHeader, 0, 45, 83};
constexpr Piece kConstant = {kLoneConstant, 0, 60, 8};
constexpr Piece kMode = {kLoneMode, 0, 4, 68};
constexpr Piece kConstantFront = {kLoneConstant, 0, 15, 113};
constexpr Piece kConstantBack = {kLoneConstant, 15, 45, 83};

struct Format {
  uint8_t tag = 0;
  std::array<Piece, 5> pieces;
};

// In the tag of the last quadword of tuples, or of constants: nothing follows.
constexpr uint8_t kEnds = 0x40;

// clang-format off
constexpr Format kStart       = {0x28, {body(0), top(0, 0), kHeaderPiece}};
constexpr Format kEndOfOne    = {0x08, {body(0), top(0, 0), kHeaderPiece}};
constexpr Format kEndOfTwo    = {0x03, {body(1), top(1, 125)}};
constexpr Format kSecond      = {0x20, {body(1), top(1, 0), front(2)}};
constexpr Format kEndOfThree  = {0x04, {back(2), top(2, 125), kConstant, kMode}};
constexpr Format kEndOfFour   = {0x05, {back(2), top(2, 125), body(3), top(3, 122)}};
constexpr Format kThirdOfFive = {0x80, {back(2), top(2, 0), body(3), top(3, 3), kConstantFront}};
constexpr Format kEndOfFive   = {0x10, {body(4), top(4, 0), kConstantBack}};
constexpr Format kThird       = {0x01, kEndOfFour.pieces};
constexpr Format kFourth      = {0x60, {body(4), top(4, 0), front(5)}};
constexpr Format kEndOfSix    = {0x06, {back(5), top(5, 125), kConstant, kMode}};
constexpr Format kEndOfSeven  = {0x07, {back(5), top(5, 125), body(6), top(6, 122)}};
constexpr Format kFifth       = {0xc0, {back(5), top(5, 0), body(6), top(6, 3), kConstantFront}};
constexpr Format kEndOfEight  = {0x18, {body(7), top(7, 0), kConstantBack}};

struct Layout {
  unsigned format_count;
  std::array<const Format*, 6> formats;
  // The tags of the quadwords of two constants each that may follow.
  unsigned most_pairs;
  std::array<uint8_t, 3> pair_tags;
};

// By the number of tuples, less one.
constexpr std::array<Layout, kMaxTuples> kLayouts = {{
    {1, {&kEndOfOne},                                                 1, {0x30}},
    {2, {&kStart, &kEndOfTwo},                                        1, {0x31}},
    {3, {&kStart, &kSecond, &kEndOfThree},                            1, {0x33}},
    {3, {&kStart, &kSecond, &kEndOfFour},                             2, {0x32, 0x35}},
    {4, {&kStart, &kSecond, &kThirdOfFive, &kEndOfFive},              2, {0x34, 0x38}},
    {5, {&kStart, &kSecond, &kThird, &kFourth, &kEndOfSix},           3, {0x37, 0x3b, 0x3e}},
    {5, {&kStart, &kSecond, &kThird, &kFourth, &kEndOfSeven},         3, {0x36, 0x3a, 0x3d}},
    {6, {&kStart, &kSecond, &kThird, &kFourth, &kFifth, &kEndOfEight}, 2, {0x39, 0x3c}},
}};
// clang-format on

constexpr unsigned kFmaShift = 35;
constexpr unsigned kAddShift = 58;

unsigned first_paired(unsigned tuple_count) { return has_lone_constant(tuple_count) ? 1 : 0; }
unsigned pair_count(unsigned tuple_count, unsigned constant_count) {
  return (constant_count + 1 - first_paired(tuple_count)) / 2;
}

void append(std::string& code, Wide quadword) {
  code.append(reinterpret_cast<const char*>(&quadword), sizeof(quadword));
}

std::optional<Wide> take(std::string_view& code) {
  Wide quadword = 0;
  if (code.size() < sizeof(quadword)) return std::nullopt;
  std::memcpy(&quadword, code.data(), sizeof(quadword));
  code.remove_prefix(sizeof(quadword));
  return quadword;
}

// Leaves `code` alone unless it starts with a clause of so many tuples.
std::optional<PackedClause> unpack_as(std::string_view& code, unsigned tuple_count) {
  const Layout& layout = kLayouts[tuple_count - 1];
  std::string_view rest = code;
  Items items = {};
  bool has_ended = false;
  for (unsigned i = 0; i < layout.format_count; ++i) {
    std::optional<Wide> quadword = take(rest);
    if (!quadword) return std::nullopt;
    for (const Piece& piece : layout.formats[i]->pieces) {
      items[piece.item] |= (*quadword >> piece.at & piece.mask()) << piece.from;
      *quadword &= ~(piece.mask() << piece.at);
    }
    has_ended = i + 1 == layout.format_count && (*quadword & kEnds) != 0;
    if (*quadword != (layout.formats[i]->tag | (has_ended ? kEnds : 0))) return std::nullopt;
  }

  PackedClause clause{.header = static_cast<uint64_t>(items[kHeader]),
                      .tuple_count = tuple_count,
                      .constant_count = first_paired(tuple_count),
                      .constants = {static_cast<uint64_t>(items[kLoneConstant]) << 4U},
                      .lone_mode = static_cast<uint8_t>(items[kLoneMode])};
  for (unsigned i = 0; i < tuple_count; ++i) {
    clause.tuples[i] = {static_cast<uint64_t>(items[i]) & ((uint64_t{1} << kFmaShift) - 1),
                        static_cast<uint32_t>(items[i] >> kFmaShift) & 0x7fffffU,
                        static_cast<uint32_t>(items[i] >> kAddShift)};
  }
  for (unsigned pair = 0; !has_ended; ++pair) {
    const std::optional<Wide> quadword = take(rest);
    if (!quadword || pair == layout.most_pairs) return std::nullopt;
    has_ended = (*quadword & kEnds) != 0;
    if ((static_cast<uint8_t>(*quadword) & ~kEnds) != layout.pair_tags[pair]) return std::nullopt;
    for (const unsigned shift : {8, 68}) {
      clause.constants[clause.constant_count++] = static_cast<uint64_t>(*quadword >> shift) << 4U;
    }
  }
  code = rest;
  return clause;
}

constexpr Bits kFlushBit = {6, 1};

// Visits each member with its place. The bits between them are modes that Kiln leaves clear.
void visit_header(auto& header, auto&& visit) {
  visit(header.flushes_subnormals, kFlushBit);
  visit(header.flow, Bits{11, 3});
  visit(header.ends_helpers, Bits{15, 1});
  visit(header.prefetches, Bits{16, 1});
  visit(header.staging_barrier, Bits{17, 1});
  visit(header.staging_register, Bits{18, 6});
  visit(header.waits, Bits{24, 8});
  visit(header.slot, Bits{32, 3});
  visit(header.message, Bits{35, 5});
  visit(header.next_message, Bits{40, 5});
}

}  // namespace

unsigned packed_bytes(unsigned tuple_count, unsigned constant_count) {
  return kQuadwordBytes *
         (kLayouts[tuple_count - 1].format_count + pair_count(tuple_count, constant_count));
}

void pack(const PackedClause& clause, std::string& code) {
  Items items = {};
  for (unsigned i = 0; i < clause.tuple_count; ++i) {
    const auto [registers, fma, add] = clause.tuples[i];
    items[i] = registers | Wide{fma} << kFmaShift | Wide{add} << kAddShift;
  }
  items[kHeader] = clause.header;
  items[kLoneConstant] = clause.constants[0] >> 4U;
  items[kLoneMode] = clause.lone_mode;

  const Layout& layout = kLayouts[clause.tuple_count - 1];
  const unsigned pairs = pair_count(clause.tuple_count, clause.constant_count);
  for (unsigned i = 0; i < layout.format_count; ++i) {
    Wide quadword = layout.formats[i]->tag;
    for (const Piece& piece : layout.formats[i]->pieces) {
      quadword |= (items[piece.item] >> piece.from & piece.mask()) << piece.at;
    }
    append(code, quadword | (i + 1 == layout.format_count && pairs == 0 ? kEnds : 0));
  }
  for (unsigned pair = 0; pair < pairs; ++pair) {
    const unsigned first = first_paired(clause.tuple_count) + (2 * pair);
    append(code, layout.pair_tags.at(pair) | (pair + 1 == pairs ? kEnds : 0) |
                     Wide{clause.constants[first] >> 4U} << 8U |
                     Wide{clause.constants[first + 1] >> 4U} << 68U);
  }
}

std::optional<PackedClause> unpack(std::string_view& code) {
  for (unsigned tuple_count = 1; tuple_count <= kMaxTuples; ++tuple_count) {
    if (const auto clause = unpack_as(code, tuple_count)) return clause;
  }
  return std::nullopt;
}

uint64_t pack(const Header& header) {
  uint64_t bits = 0;
  visit_header(header,
               [&](auto member, Bits at) { bits |= at.place(static_cast<uint32_t>(member)); });
  return bits;
}

std::optional<Header> unpack_header(uint64_t bits) {
  Header header;
  visit_header(header,
               [&]<typename T>(T& member, Bits at) { member = static_cast<T>(at.read(bits)); });
  const bool has_known_flow = header.flow == ClauseFlow::kEnd || header.flow == ClauseFlow::kGoOn ||
                              header.flow == ClauseFlow::kReconverge;
  if (pack(header) != bits || !has_known_flow) return std::nullopt;
  return header;
}

}  // namespace kiln::mali::bifrost
