// The part of the table in instructions.cc that asks the units outside the core for something.

#include <tuple>

#include "compiler_core/targets/mali/bifrost/table_builder.h"

namespace kiln::mali::bifrost {
namespace {

using enum Opcode;
using enum Type;
using Kind = Property::Kind;

constexpr std::string_view kVectors = "_ v2 v3 v4";
constexpr Selector kOwnFma = Selector::kOwnFma;

// clang-format off

void add_memory(Lines& op) {
  const auto load = [&](std::string_view name, Type type, uint32_t bits) -> Line& {
    return op(name, kLoad, type).add(bits).from({0, 3}).modifier<Segment>(6, "- _ wls stream ubo - - tl").sends(Message::kLoad, Count::kZero, Count::kOfType);
  };
  constexpr Property kPart = {Kind::kWrittenPart};
  load("LOAD.i8",  kI8,  0x60000).field(kPart, 9, kByte);
  load("LOAD.i8",  kI8,  0x63800).field(kPart, 10, "h0 h1").flag(Flag::kUnsigned, 9, "sext=_ zext");
  load("LOAD.i8",  kI8,  0x63400).field(kPart, 0, "w0").flag(Flag::kUnsigned, 9, "sext=_ zext");
  load("LOAD.i16", kI16, 0x60800).field(kPart, 9, kHalf);
  load("LOAD.i16", kI16, 0x63000).field(kPart, 0, "w0").flag(Flag::kUnsigned, 9, "sext=_ zext");
  load("LOAD.i24", kI24, 0x65000);
  load("LOAD.i32", kI32, 0x60c00);
  load("LOAD.i48", kI48, 0x65200);
  load("LOAD.i64", kI64, 0x60e00);
  load("LOAD.i96", kI96, 0x65400);
  load("LOAD.i128", kI128, 0x61000);
  for (const auto& [suffix, type, bits] : {std::tuple("i8", kI8, 0x62000), {"i16", kI16, 0x62800}, {"i24", kI24, 0x65800}, {"i32", kI32, 0x62c00},
                                           {"i48", kI48, 0x65a00}, {"i64", kI64, 0x62e00}, {"i96", kI96, 0x65c00}, {"i128", kI128, 0x61200}}) {
    op("STORE", kStore, type).suffix(suffix).add(bits).from({0, 3}).modifier<Segment>(6, "- _ wls stream - - - tl").sends(Message::kStore, Count::kOfType, Count::kZero);
  }
  op("LD_CVT", kLdCvt).add(0xc9000).from({0, 6, 3}).never(kOwnFma, {1}).modifier<VectorSize>(9, kVectors).sends(Message::kLoad, Count::kZero, Count::kOfVector);
  op("ST_CVT", kStCvt).add(0xc9800).from({0, 6, 3}).never(kOwnFma, {1}).modifier<VectorSize>(9, kVectors).sends(Message::kStore, Count::kOfVector, Count::kZero);
  // The two halves of one tuple turn the words of an address in a segment into those of a global one.
  op("SEG_ADD", kSegAdd).fma(0x701500).add(0x3d500).from({0}).modifier<Segment>(3, "- - wls - - - - tl");

  for (const auto& [suffix, type, bits] : {std::tuple("i32", kI32, 0x640c0), {"i64", kI64, 0x64100}}) {
    const auto exchange = [&](std::string_view name, uint32_t added) -> Line& {
      return op(name, kAtomReturn, type).suffix(suffix).add(bits | added).from({0, 3}).modifier<Segment>(9, "_ wls")
          .modifier<Atomic>(0, "=axchg").sends(Message::kAtomic, Count::kOfType, Count::kOfType);
    };
    exchange("AXCHG", 0);
    exchange("ACMPXCHG", 0x400).flag(Flag::kCompare, 0, "=yes");
  }
  // Other atomics are a tuple of two, which combines the lanes' operands and sends them. ATOM_POST
  // makes each lane's result of the two words that come back.
  constexpr std::string_view kAtomics = "- - aadd - - - - - asmin asmax aumin aumax aand aor axor";
  op("ATOM_C_RETURN.i32",  kAtomStart, kI32).fma(0x2f6000).from({0, 6, 3}).never(kOwnFma, {0, 1, 2}).modifier<Atomic>(9, kAtomics).no_result();
  op("ATOM_C1_RETURN.i32", kAtomStartWithOne, kI32).fma(0x2f7e00).from({0, 3}).never(kOwnFma, {0, 1})
      .modifier<AtomicWithOne>(6, "ainc adec aumax1 asmax1 aor1").no_result();
  op("ATOM_CX",       kAtomSend).add(0xd7400).from({0, 6, 3}).sends(Message::kAtomic, Count::kAny, Count::kTwo);
  op("ATOM_POST.i32", kAtomFinish, kI32).fma(0x6ee400).from({0, 3}).modifier<Atomic>(6, kAtomics);
}

// LD reads the table of attributes, and LEA that of varyings, unless a DTSEL_IMM in its tuple
// chooses the attributes. That passes its source on.
void add_attributes(Lines& op) {
  const auto load = [&](std::string_view name, Opcode opcode, uint32_t bits) -> Line& {
    return op(name, opcode).add(bits).from({0, 3}).modifier<RegisterFormat>(At::bits({13, 14, 15, 19}), "f16 f32 s32 u32 s16 u16 - - - - auto")
        .modifier<VectorSize>(11, kVectors).sends(Message::kAttribute, Count::kZero, Count::kOfVector);
  };
  load("LD_ATTR_IMM", kLdAttrImm, 0x40000).number(Kind::kImmediate, "attribute_index:", 6, 16);
  load("LD_ATTR",     kLdAttr,    0x40400).from({6});
  load("LD_ATTR_TEX", kLdTex,     0x40600).from({6});
  const auto locate = [&](std::string_view name, Opcode opcode, uint32_t bits) -> Line& {
    return op(name, opcode).add(bits).from({0, 3}).modifier<RegisterFormat>(At::bits({11, 12, 13, 15}), "f16 f32 s32 u32 s16 u16 - - auto")
        .sends(Message::kAttribute, Count::kZero, Count::kThree);
  };
  locate("LEA_ATTR_IMM", kLeaAttrImm, 0xc0000).number(Kind::kImmediate, "attribute_index:", 6, 16);
  locate("LEA_ATTR",     kLeaAttr,    0xc0400).from({6});
  locate("LEA_ATTR_TEX", kLeaTex,     0xc0600).from({6});
  op("DTSEL_IMM.attribute_1", kSelectTable).fma(0x70f3e0).from({0});
}

void add_fragments(Lines& op) {
  const auto varying = [&](std::string_view name, Opcode opcode, uint32_t bits) -> Line& {
    return op(name, opcode).add(bits).sends(Message::kVarying, Count::kZero, Count::kOfVector);
  };
  const auto interpolated = [](Line& line) -> Line& {
    return line.modifier<UpdateMode>(10, "store store store store retrieve - - - - - clobber clobber clobber clobber").modifier<RegisterFormat>(19, "f32 f16")
        .modifier<SampleMode>(10, "center centroid sample explicit =center - - - - - center centroid sample explicit");
  };
  const auto flat = [](Line& line) -> Line& {
    return line.modifier<VectorSize>(8, kVectors).modifier<RegisterFormat>(At::bits({10, 19}), "f32 u32 f16 s32");
  };
  interpolated(varying("LD_VAR_IMM", kLdVarImm, 0x50000).from({0}).modifier<VectorSize>(8, kVectors)).number(Kind::kImmediate, "index:", 3, kShortVaryings);
  interpolated(varying("LD_VAR", kLdVar, 0x500c0).from({0, 3}).modifier<VectorSize>(8, kVectors));
  interpolated(varying("LD_VAR_SPECIAL", kLdVarSpecial, 0x500a0).from({0}).field({Kind::kImmediate}, 3, "point - frag_w frag_z").modifier<VectorSize>(3, "v2 - _ _"));
  flat(varying("LD_VAR_FLAT_IMM", kLdVarFlatImm, 0x53803)).number(Kind::kImmediate, "index:", 3, kShortVaryings);
  flat(varying("LD_VAR_FLAT", kLdVarFlat, 0x538c3).from({3}));

  // TEXC's third source is a TextureOperation, which says what its staging registers hold.
  constexpr std::string_view kLevels = "computed_lod=computed =zero";
  op("TEXC", kTexc).add(0xd7000).from({0, 3, 6}).never(kOwnFma, {2}).flag(Flag::kSkip, 9, "_ skip").sends(Message::kTexture, Count::kAny, Count::kAny);
  for (const auto& [suffix, type, bit] : {std::tuple("f32", kF32, 0U), {"f16", kF16, 1U}}) {
    op("TEXS_2D", kTexs2d, type).suffix(suffix).add(0x58000 | bit << 19U).from({0, 3}).flag(Flag::kSkip, 9, "_ skip").modifier<LodMode>(13, kLevels)
        .number(Kind::kImmediate, "texture_index:", 6, kShortTextures).number(Kind::kTable, "sampler_index:", 10, kShortTextures)
        .sends(Message::kTexture, Count::kZero, Count::kOfChannels);
    op("TEXS_CUBE", kTexsCube, type).suffix(suffix).add(0x5c000 | bit << 19U).from({0, 3, 6}).flag(Flag::kSkip, 9, "_ skip").modifier<LodMode>(0, "=computed")
        .number(Kind::kTable, "sampler_index:", 10, 4).number(Kind::kImmediate, "texture_index:", 12, 4)
        .sends(Message::kTexture, Count::kZero, Count::kOfChannels);
    op("VAR_TEX", kVarTex, type).suffix(suffix).add(0xca000 | bit << 8U).modifier<UpdateMode>(5, "store retrieve").flag(Flag::kSkip, 7, "_ skip")
        .modifier<LodMode>(9, kLevels).modifier<SampleMode>(5, "center =center").number(Kind::kTable, "varying_index:", 0, 8)
        .number(Kind::kImmediate, "texture_index:", 3, 4).sends(Message::kVaryingTexture, Count::kZero, Count::kOfChannels);
  }

  // ATEST may send nothing, so it also gives its coverage as a result. BLEND's is the address to
  // which a blend shader returns.
  op("ATEST", kAtest).add(0xc8f00).from({0, 3}).unnamed_source().from_register(0).never(kOwnFma, {1}).swizzle(1, 6, kWidened)
      .sends(Message::kAlphaTest, Count::kZero, Count::kOne).also_result();
  op("ZS_EMIT", kZsEmit).add(0xd7800).from({0, 3, 6}).flag(Flag::kStencil, 9, "- stencil _ stencil").flag(Flag::kDepth, 9, "- _ z z")
      .sends(Message::kDepthStencil, Count::kZero, Count::kOne);
  op("BLEND", kBlend).add(0xca800).from({3, 0, 6}).never(kOwnFma, {0, 2}).sends(Message::kBlend, Count::kAny, Count::kZero).also_result().ends_clause();
  op("LD_TILE", kLdTile).add(0xcb000).from({0, 3, 6}).never(kOwnFma, {2}).modifier<VectorSize>(9, kVectors).sends(Message::kTile, Count::kZero, Count::kOfVector);
  op("ST_TILE", kStTile).add(0xcb800).from({0, 3, 6}).never(kOwnFma, {2}).modifier<VectorSize>(9, kVectors).sends(Message::kTile, Count::kOfVector, Count::kZero);
}

// clang-format on

}  // namespace

void add_messages(Lines& lines) {
  add_memory(lines);
  add_attributes(lines);
  add_fragments(lines);
}

}  // namespace kiln::mali::bifrost
