// The Bifrost instruction set, as v7 has it, in the words of table_builder.h. The instructions that
// send messages are in messages.cc.
//
// A line gives an instruction the opcode, type and order of sources that Valhall has for the same
// work, so that one selection builds both and one simulator runs both. The high word of a 64-bit
// source is one more source, after the others. Where two lines have the same bits, the first is
// what they decode to.

#include <tuple>

#include "compiler_core/targets/mali/bifrost/table_builder.h"

namespace kiln::mali::bifrost {
namespace {

using enum Opcode;
using enum Type;
using Kind = Property::Kind;

constexpr std::string_view kRounds = "_ rtp rtn rtz";
constexpr std::string_view kClamps = "_ clamp_0_inf clamp_m1_1 clamp_0_1";
constexpr std::string_view kConditions = "eq gt ge ne lt le gtlt total";
constexpr std::string_view kTruths = "=i1 f1 m1";
constexpr std::string_view kHalves = "h00 h10 _ h11";
constexpr Selector kOwnFma = Selector::kOwnFma;

// clang-format off

// One code widens both of the first two sources. ADD has the first four.
Line& widens(Line& line, Pipe pipe) {
  if (pipe == Pipe::kFma) return line.swizzle(0, 9, "_ _ _ h0 h0 h1").swizzle(1, 9, "_ h0 h1 h0 h1 h1");
  return line.swizzle(0, 9, "_ _ _ h0").swizzle(1, 9, "_ h0 h1 h0").swizzles_late({0, 1});
}

// One bit says which of two sources are absolute, with the order of their selectors.
Line& ordered_abs(Line& line) {
  const At at = At::bits({6, kDescendsBit});
  return line.from({0, 3}).abs(0, at, "_ abs abs abs").abs(1, at, "_ _ _ abs").field({Kind::kDescends}, at, "_ _ =yes =yes")
      .neg(0, 7).neg(1, 8).swizzle(0, 9, kHalves).swizzle(1, 11, kHalves);
}

void add_floats(Lines& op) {
  // There is no multiply: it is FMA with -0. The sign of a product is its second factor's.
  widens(op("FMA.f32", kFma, kF32).fma(0x000000).from({0, 3, 6}), Pipe::kFma)
      .neg(1, 17).abs(0, 12).modifier<Round>(13, kRounds).modifier<Clamp>(15, kClamps).abs(1, 19).neg(2, 18).abs(2, 20);
  op("FMA.v2f16", kFma, kV2F16).fma(0x400000).from({0, 3, 6}).neg(1, 17).swizzle(0, 9, kHalves).swizzle(1, 11, kHalves)
      .modifier<Round>(13, kRounds).modifier<Clamp>(15, kClamps).neg(2, 18).swizzle(2, 19, kHalves);
  const auto rescale = [&](std::string_view name, Opcode opcode, uint32_t bits) -> Line& {
    return op(name, opcode, kF32).fma(bits).from({0, 3, 6, 9}).neg(1, 16).abs(0, 15).neg(2, 17);
  };
  rescale("FMA_RSCALE.f32",         kFmaRscale,        0x280000).modifier<Clamp>(12, kClamps);
  rescale("FMA_RSCALE.f32.n",       kFmaRscaleN,       0x284000);
  rescale("FMA_RSCALE.f32.scale16", kFmaRscaleScale16, 0x286000);
  rescale("FMA_RSCALE.f32.left",    kFmaRscaleLeft,    0x287000);

  widens(op("FADD.f32", kFadd, kF32).fma(0x2c0000).from({0, 3}).abs(1, 6).neg(0, 7).neg(1, 8).abs(0, 12)
      .modifier<Round>(13, kRounds).modifier<Clamp>(15, kClamps), Pipe::kFma);
  widens(op("FADD.f32", kFadd, kF32).add(0x20000).from({0, 3}).modifier<Round>(13, kRounds).abs(1, 6).neg(0, 7).neg(1, 8)
      .modifier<Clamp>(11, kClamps).abs(0, 15), Pipe::kAdd);
  ordered_abs(op("FADD.v2f16", kFadd, kV2F16).fma(0x6c0000)).modifier<Round>(13, kRounds).modifier<Clamp>(15, kClamps);
  op("FADD.v2f16", kFadd, kV2F16).add(0xa0000).from({0, 3}).abs(1, 6).neg(0, 7).neg(1, 8).swizzle(0, 9, kHalves)
      .swizzle(1, 11, kHalves).modifier<Round>(13, kRounds).abs(0, 15);
  op("FADD_LSCALE.f32", kFaddLscale, kF32).fma(0x70f400).from({0, 3}).abs(0, 6).neg(0, 7).abs(1, 8).neg(1, 9);
  op("LDEXP.f32",   kLdexp, kF32).add(0x74c00).from({0, 3}).modifier<Round>(6, kRounds);
  op("LDEXP.v2f16", kLdexp, kV2F16).add(0x74e00).from({0, 3}).modifier<Round>(6, kRounds);

  for (const auto& [name, opcode, bits] : {std::tuple("FMAX", kFmax, 0x00000), {"FMIN", kFmin, 0x10000}}) {
    op(name, opcode, kF32).suffix("f32").add(bits).from({0, 3}).abs(1, 6).neg(0, 7).neg(1, 8).modifier<Clamp>(11, kClamps).abs(0, 15);
    ordered_abs(op(name, opcode, kV2F16).suffix("v2f16").add(bits | 0x80000));
  }

  for (const auto& [suffix, type, bit, lanes] : {std::tuple("f32", kF32, 0x20, kWidened), {"v2f16", kV2F16, 0x00, kHalves}}) {
    const auto unary = [&](std::string_view name, Opcode opcode, uint32_t fma, uint32_t add) -> Line& {
      Line& line = op(name, opcode, type).suffix(suffix).fma(fma | bit).add(add | bit).from({0});
      return type == kF32 ? line.swizzles_late({0}) : line;
    };
    unary("FROUND", kFround, 0x70c000, 0x3e800).abs(0, 7).neg(0, 8).swizzle(0, 3, lanes).modifier<Round>(9, kRounds);
    unary("FREXPE", kFrexpe, 0x701c00, 0x3dc00).neg(0, 6).flag(Flag::kSqrt, 8, "_ sqrt").swizzle(0, 3, lanes);
    unary("FREXPE", kFrexpe, 0x701e00, 0x3de00).flag(Flag::kLog, 0, "log").swizzle(0, 3, lanes);
    unary("FREXPM", kFrexpm, 0x701b00, 0x3db00).abs(0, 6).flag(Flag::kSqrt, 7, "_ sqrt").swizzle(0, 3, lanes);
    unary("FREXPM", kFrexpm, 0x701a00, 0x3da00).abs(0, 6).flag(Flag::kLog, 0, "log").swizzle(0, 3, lanes).neg(0, 7);
  }
}

// A look-up in a table starts too early for its own tuple's FMA result.
void add_special_functions(Lines& op) {
  const auto look_up = [&](std::string_view name, Opcode opcode, Type type, uint32_t bits) -> Line& {
    return op(name, opcode, type).add(bits).from({0}).never(kOwnFma, {0, 1});
  };
  look_up("FRCP.f32",          kFrcp,          kF32,  0x66000).neg(0, 3).abs(0, 4);
  look_up("FRSQ.f32",          kFrsq,          kF32,  0x66100).neg(0, 3).abs(0, 4);
  look_up("FRCP.f16",          kFrcp,          kF16,  0x67080).neg(0, 3).abs(0, 4).swizzle(0, 8, "=h00 h1=h11");
  look_up("FRSQ.f16",          kFrsq,          kF16,  0x67280).neg(0, 3).abs(0, 4).swizzle(0, 8, "=h00 h1=h11");
  look_up("FRCP_APPROX.f32",   kFrcpApprox,    kF32,  0x67000).neg(0, 3).abs(0, 4);
  look_up("FRSQ_APPROX.f32",   kFrsqApprox,    kF32,  0x67100).neg(0, 3).abs(0, 4);
  look_up("FEXP.f32",          kFexp,          kF32,  0x66ac0).from({3});
  look_up("FEXP_TABLE.u4",     kFexpTable,     kNone, 0x67ac0);
  look_up("FLOGD.f32",         kFlogd,         kF32,  0x66340);
  look_up("FPCLASS.f32",       kFpclass,       kF32,  0x67c50);
  look_up("FSIN_TABLE.u6",     kFsinTable,     kNone, 0x67a80);
  look_up("FCOS_TABLE.u6",     kFcosTable,     kNone, 0x67a88);
  look_up("FSINCOS_OFFSET.u6", kFsincosOffset, kNone, 0x67aa0);

  // CUBEFACE2 takes the face from the CUBEFACE1 of its own tuple.
  op("CUBEFACE1", kCubeface1).fma(0x706800).from({0, 3, 6}).neg(0, 9).neg(1, 9).neg(2, 9);
  op("CUBEFACE2", kCubeface2).add(0x3de58).from({0});
  op("CUBE_SSEL", kCubeSsel).add(0x3e000).from({0, 3, 6}).neg(0, 9).neg(1, 9);
  op("CUBE_TSEL", kCubeTsel).add(0x3e400).from({0, 3, 6}).neg(0, 9).neg(1, 9);
}

void add_conversions(Lines& op) {
  constexpr std::string_view kBytePairs = "b00 b10 b20 b30 =b01 b11 b21 b31 b02 b12 b22 b32 b03 b13 b23 b33";
  const auto lane = [&](std::string_view name, Opcode opcode, uint32_t bits, std::string_view lanes) -> Line& {
    return op(name, opcode).add(bits).from({0}).swizzle(0, 4, lanes).swizzles_late({0});
  };
  lane("S8_TO_S32",  kS8ToS32,  0x3cb40, kByte).fma(0x700b40);
  lane("U8_TO_U32",  kU8ToU32,  0x3cb48, kByte).fma(0x700b48);
  lane("S16_TO_S32", kS16ToS32, 0x3ccc0, kHalf).fma(0x700cc0);
  lane("U16_TO_U32", kU16ToU32, 0x3ccc8, kHalf).fma(0x700cc8);
  lane("S8_TO_F32",  kS8ToF32,  0x3cb80, kByte);
  lane("U8_TO_F32",  kU8ToF32,  0x3cb88, kByte);
  lane("S16_TO_F32", kS16ToF32, 0x3cce0, kHalf);
  lane("U16_TO_F32", kU16ToF32, 0x3cce8, kHalf);
  lane("V2S8_TO_V2S16", kV2S8ToV2S16, 0x3c700, kBytePairs);
  lane("V2U8_TO_V2U16", kV2U8ToV2U16, 0x3c708, kBytePairs);
  lane("V2S8_TO_V2F16", kV2S8ToV2F16, 0x3c800, kBytePairs);
  lane("V2U8_TO_V2F16", kV2U8ToV2F16, 0x3c808, kBytePairs);

  const auto rounded = [&](std::string_view name, Opcode opcode, uint32_t bits) -> Line& {
    return op(name, opcode).add(bits).from({0}).modifier<Round>(4, kRounds);
  };
  rounded("S32_TO_F32",     kS32ToF32,     0x3cbc0);
  rounded("U32_TO_F32",     kU32ToF32,     0x3cbc8);
  rounded("F32_TO_S32",     kF32ToS32,     0x3c980);
  rounded("F32_TO_U32",     kF32ToU32,     0x3c988);
  rounded("F16_TO_S32",     kF16ToS32,     0x3c500).swizzle(0, 7, kHalf).swizzles_late({0});
  rounded("F16_TO_U32",     kF16ToU32,     0x3c508).swizzle(0, 7, kHalf).swizzles_late({0});
  rounded("V2F16_TO_V2S16", kV2F16ToV2S16, 0x3c200).swizzle(0, 6, kHalves);
  rounded("V2F16_TO_V2U16", kV2F16ToV2U16, 0x3c208).swizzle(0, 6, kHalves);
  rounded("V2S16_TO_V2F16", kV2S16ToV2F16, 0x3c600).swizzle(0, 6, kHalves);
  rounded("V2U16_TO_V2F16", kV2U16ToV2F16, 0x3c608).swizzle(0, 6, kHalves);
  op("F16_TO_F32", kF16ToF32).fma(0x700d10).add(0x3cd10).from({0}).swizzle(0, 3, kHalf).swizzles_late({0});
  op("V2F32_TO_V2F16", kV2F32ToV2F16).fma(0x6e8000).add(0x76000).from({0, 3}).abs(0, 6).abs(1, 6).neg(0, 7).neg(1, 7)
      .modifier<Clamp>(8, kClamps).modifier<Round>(10, kRounds);
}

void add_moves_and_choices(Lines& op) {
  constexpr std::string_view kEvenByte = "=b0 b2";
  constexpr std::string_view kTests = "neg _ fp_zero bit";
  op("NOP",     kNop).fma(0x701963).add(0x3d964).no_result();
  op("MOV.i32", kMov, kI32).fma(0x701968).add(0x3d968).from({0});
  op("SWZ.v2i16", kMov, kV2I16).add(0x3d948).from({0}).swizzle(0, 4, "h00 h10 - h11");
  op("SWZ.v4i8",  kMov, kV4I8).add(0x3df40).from({0}).swizzle(0, 3, "b0000 b1111 b2222 b3333 b0011 b2233 b1032 b3210");
  op("MKVEC.v2i16", kMkvec16, kV2I16).fma(0x70f000).add(0x75300).from({0, 3}).swizzle(0, 6, kHalf).swizzle(1, 7, kHalf).swizzles_late({0, 1});
  op("MKVEC.v4i8",  kMkvec8,  kV4I8).fma(0x710000).from({0, 3, 6, 9})
      .swizzle(0, 12, kEvenByte).swizzle(1, 13, kEvenByte).swizzle(2, 14, kEvenByte).swizzle(3, 15, kEvenByte);

  const auto choice = [&](std::string_view name, Type type, uint32_t bits, std::string_view conditions) {
    op(name, kCsel, type).fma(bits).from({0, 3, 6, 9}).modifier<Condition>(12, conditions);
  };
  choice("CSEL.f32",   kF32,   0x2e0000, "eq gt ge");
  choice("CSEL.i32",   kU32,   0x2e3000, "eq");
  choice("CSEL.s32",   kS32,   0x2e4000, "gt ge");
  choice("CSEL.u32",   kU32,   0x2e6000, "gt ge");
  choice("CSEL.v2f16", kV2F16, 0x6e0000, "eq gt ge");
  choice("CSEL.v2i16", kV2U16, 0x6e3000, "eq");
  choice("CSEL.v2s16", kV2S16, 0x6e4000, "gt ge");
  choice("CSEL.v2u16", kV2U16, 0x6e6000, "gt ge");
  op("MUX.i32",   kMux, kI32).add(0x74000).from({0, 3, 6}).modifier<Mux>(9, kTests);
  op("MUX.v2i16", kMux, kV2I16).add(0x70000).from({0, 3, 6}).modifier<Mux>(9, kTests)
      .swizzle(2, 11, "_ h10").swizzle(1, 12, "_ h10").swizzle(0, 13, "_ h10");
  op("MUX.v4i8",  kMux, kV4I8).add(0x74800).from({0, 3, 6}).modifier<Mux>(9, "neg _");

  op("CLPER.i32", kClper, kI32).add(0x7c000).from({0, 3}).from_register(0).swizzle(1, 0, "=b00")
      .modifier<LaneOperation>(6, "_ xor accumulate shift").modifier<SubgroupSize>(8, "subgroup2 subgroup4 subgroup8")
      .modifier<InactiveResult>(10, "zero=_ umax i1 v2i1 smin smax v2smin v2smax v4smin v4smax f1 v2f1 infn inf v2infn v2inf");
  op("WMASK", kWmask).add(0x3d700).from({0}).modifier<SubgroupSize>(4, "subgroup2 subgroup4 subgroup8").number(Kind::kImmediate, "fill:", 3, 2);
}

// A comparison has no third source to combine with.
void add_comparisons(Lines& op) {
  widens(op("FCMP.f32", kFcmpOr, kF32).fma(0x240000).from({0, 3}), Pipe::kFma).abs(1, 6).neg(0, 7).neg(1, 8).abs(0, 12)
      .modifier<Condition>(13, kConditions).modifier<ResultType>(16, kTruths);
  widens(op("FCMP.f32", kFcmpOr, kF32).add(0x30000).from({0, 3}), Pipe::kAdd).neg(0, 13).modifier<Condition>(6, kConditions)
      .abs(0, 11).abs(1, 12).modifier<ResultType>(14, kTruths);
  ordered_abs(op("FCMP.v2f16", kFcmpOr, kV2F16).fma(0x640000)).modifier<Condition>(13, kConditions).modifier<ResultType>(16, kTruths);
  op("FCMP.v2f16", kFcmpOr, kV2F16).add(0xb0000).from({0, 3}).neg(0, 13).modifier<Condition>(6, kConditions)
      .swizzle(0, 9, kHalves).swizzle(1, 11, kHalves).modifier<ResultType>(14, kTruths);

  const auto compare = [&](std::string_view name, Type type, uint32_t bits, unsigned at, std::string_view conditions) {
    Line& line = op(name, kIcmpOr, type).add(bits).from({0, 3}).modifier<ResultType>(10, "=i1 m1").modifier<Condition>(at, conditions);
    if (type == kV2U16 || type == kV2S16) line.swizzle(0, 6, kHalves).swizzle(1, 8, kHalves);
  };
  compare("ICMP.i32",   kU32,   0x7b300, 6,  "eq ne");
  compare("ICMP.s32",   kS32,   0x7b200, 6,  "gt ge");
  compare("ICMP.u32",   kU32,   0x7b280, 6,  "gt ge");
  compare("ICMP.v2i16", kV2U16, 0x7a000, 11, "eq ne");
  compare("ICMP.v2s16", kV2S16, 0x78000, 12, "gt ge");
  compare("ICMP.v2u16", kV2U16, 0x78800, 12, "gt ge");
  compare("ICMP.v4i8",  kV4U8,  0x7b100, 6,  "eq ne");
  compare("ICMP.v4s8",  kV4S8,  0x7b000, 6,  "gt ge");
  compare("ICMP.v4u8",  kV4U8,  0x7b080, 6,  "gt ge");
}

// The unsigned forms are for saturating, or for extending the second source with zeros. A plain sum
// or difference has the signed form's bits.
void add_sums(Lines& op, std::string_view name, Opcode opcode, uint32_t base) {
  constexpr uint32_t kUnsigned = 0x80;
  const auto sum = [&](std::string_view suffix, Type type, uint32_t bits) -> Line& {
    return op(name, opcode, type).suffix(suffix).add(base | bits).from({0, 3});
  };
  const auto saturating = [](Line& line) -> Line& { return line.flag(Flag::kSaturate, 8, "_ sat"); };
  for (const auto& [suffix, type, sign] : {std::tuple("s32", kS32, 0U), {"u32", kU32, kUnsigned}}) {
    sum(suffix, type, 0x0600 | sign).flag(Flag::kSaturate, 8, sign == 0 ? "_ sat" : "- sat");
    saturating(sum(suffix, type, 0x2c00 | sign)).swizzle(1, 9, "h0 h1").swizzles_late({1});
    saturating(sum(suffix, type, 0x2000 | sign)).swizzle(1, 9, "b0 b1 b2 b3").swizzles_late({1});
  }
  for (const auto& [suffix, type, sign] : {std::tuple("v2s16", kV2S16, 0U), {"v2u16", kV2U16, kUnsigned}}) {
    const std::string_view saturates = sign == 0 ? "_ sat" : "- sat";
    sum(suffix, type, 0x0800 | sign).flag(Flag::kSaturate, 8, saturates).swizzle(0, 10, "_ h10").swizzle(1, 9, "_ h10");
    sum(suffix, type, 0x2c40 | sign).flag(Flag::kSaturate, 8, saturates).swizzle(1, 9, "h00 h11").swizzles_late({1});
    saturating(sum(suffix, type, 0x2800 | sign)).swizzle(1, 9, "b01 b23").swizzles_late({1});
  }
  for (const auto& [suffix, type, sign] : {std::tuple("v4s8", kV4S8, 0U), {"v4u8", kV4U8, kUnsigned}}) {
    const std::string_view saturates = sign == 0 ? "_ sat" : "- sat";
    sum(suffix, type, 0x0400 | sign).flag(Flag::kSaturate, 8, saturates);
    sum(suffix, type, 0x2040 | sign).flag(Flag::kSaturate, 8, saturates).swizzle(1, 9, "b0000 b1111 b2222 b3333").swizzles_late({1});
  }
  sum("s32",   kU32,   0x0600);
  sum("v2s16", kV2U16, 0x0800);
}

void add_integers(Lines& op) {
  add_sums(op, "IADD", kIadd, 0xbc000);
  add_sums(op, "ISUB", kIsub, 0xbd000);
  op("IADDC.i32", kIadd, kU32).fma(0x27fcc0).from({0, 3}).zero_operand(6);
  for (const auto& [name, type, bits] : {std::tuple("HADD.s32", kS32, 0xbc640), {"HADD.u32", kU32, 0xbc6c0}, {"HADD.v2s16", kV2S16, 0xbc840},
                                         {"HADD.v2u16", kV2U16, 0xbc8c0}, {"HADD.v4s8", kV4S8, 0xbc440}, {"HADD.v4u8", kV4U8, 0xbc4c0}}) {
    op(name, kHadd, type).add(bits).from({0, 3}).flag(Flag::kRoundUp, 12, "_ rtp");
  }
  op("IMUL.i32",      kImul, kI32).fma(0x73c0c0).from({0, 3});
  op("IMUL.i32.zext", kImul, kI32).fma(0x73c8c0).from({0, 3}).swizzle(1, 9, "h0 h1");
  op("IMUL.i32.sext", kImul, kS32).fma(0x73ccc0).from({0, 3}).swizzle(1, 9, "h0 h1");
  op("IMUL.i32.zext", kImul, kI32).fma(0x73b0c0).from({0, 3}).swizzle(1, 9, "b0 b1 b2 b3");
  op("IMUL.i32.sext", kImul, kS32).fma(0x73b8c0).from({0, 3}).swizzle(1, 9, "b0 b1 b2 b3");
  op("IMUL.v2i16",    kImul, kV2I16).fma(0x7240c0).from({0, 3}).swizzle(0, 9, kHalves).swizzle(1, 11, kHalves);
  op("IMUL.v4i8",     kImul, kV4I8).fma(0x73e0c0).from({0, 3});
  op("IMUL.v4i8",     kImul, kV4I8).fma(0x7380c0).from({0, 3}).swizzle(1, 9, "b0000 b1111 b2222 b3333");
  op("IABS.s32",      kIabs, kS32).add(0x3dea0).from({0});
  op("IABS.v2s16",    kIabs, kV2S16).add(0x3de88).from({0}).swizzle(0, 4, kHalves);
  op("IABS.v4s8",     kIabs, kV4S8).add(0x3deb0).from({0});
  op("CLZ.u32",       kClz,  kU32).fma(0x701fd0).from({0});
  op("CLZ.v2u16",     kClz,  kV2U16).fma(0x701ec0).from({0}).swizzle(0, 4, kHalves);
  op("CLZ.v4u8",      kClz,  kV4U8).fma(0x701f90).from({0});
  op("POPCOUNT.i32",  kPopcount, kI32).fma(0x73c6d8).from({0});
  op("BITREV.i32",    kBitrev,   kI32).fma(0x701fc0).from({0});

  // Shifts and logic are one, as on Valhall, but a shift that keeps the sign combines with nothing.
  for (const auto& [suffix, type, amounts] : {
           std::tuple("i32", kI32, "- - - - - - - - =b00 b1=b11 b2=b22 b3=b33"),
           {"v2i16", kV2I16, "- - - - b00 b11 b22 b33 - - - - - b01 b23 =b02"},
           {"v4i8", kV4I8, "b0000 b1111 b2222 b3333 - - - - - - - - _"}}) {
    const auto shift = [&](std::string_view name, Opcode opcode, uint32_t bits) -> Line& {
      return op(name, opcode, type).suffix(suffix).fma(bits).from({0, 6}).swizzle(1, 9, amounts);
    };
    shift("LSHIFT_AND", kLshiftAnd, 0x310000).from({3}).invert(2, 14, "_ not").flag(Flag::kInvertResult, 15, "not _");
    shift("RSHIFT_AND", kRshiftAnd, 0x300000).from({3}).invert(2, 14, "_ not").flag(Flag::kInvertResult, 15, "not _");
    shift("LSHIFT_OR",  kLshiftOr,  0x312000).from({3}).invert(2, 14, "not _").flag(Flag::kInvertResult, 15, "_ not");
    shift("RSHIFT_OR",  kRshiftOr,  0x302000).from({3}).invert(2, 14, "not _").flag(Flag::kInvertResult, 15, "_ not");
    shift("LSHIFT_XOR", kLshiftXor, 0x324000).from({3}).flag(Flag::kInvertResult, 13, "_ not");
    shift("RSHIFT_XOR", kRshiftXor, 0x320000).from({3}).flag(Flag::kInvertResult, 13, "_ not");
    shift("ARSHIFT",    kRshiftOr,  0x334018).zero_operand(3).flag(Flag::kArithmetic, 0, "=yes");
  }
}

void add_control(Lines& op) {
  constexpr std::string_view kTaken = "ne=_ eq";
  op("JUMP",        kJump).add(0x6fe34).branches();
  op("BRANCHZ.i32", kBranchz).add(0x6f800).from({0}).flag(Flag::kIfZero, 3, kTaken).branches();
  op("BRANCHZ.i16", kBranchz).add(0x6f800).from({0}).swizzle(0, 4, "- h1 h0").flag(Flag::kIfZero, 3, kTaken).branches();
  op("DISCARD.f32", kDiscard, kF32).add(0xc8800).from({0, 3}).modifier<Condition>(6, "eq ne lt le")
      .swizzle(0, 8, "h0 h1 h0 h1 _").swizzle(1, 8, "h0 h0 h1 h1 _").no_result();
  op("BARRIER", kBarrier).add(0xd7874).sends(Message::kBarrier, Count::kZero, Count::kZero).ends_clause();
}

// clang-format on

class Table {
 public:
  Table() {
    Lines lines;
    for (const auto add : {add_moves_and_choices, add_floats, add_integers, add_comparisons,
                           add_special_functions, add_conversions, add_control, add_messages}) {
      add(lines);
    }
    encodings_ = lines.finish();
    for (const Encoding& encoding : encodings_) {
      by_type_[place_of(encoding.opcode, encoding.type)].push_back(&encoding);
    }
  }

  std::span<const Encoding> all() const { return encodings_; }
  std::span<const Encoding* const> find(Opcode opcode, Type type) const {
    return by_type_[place_of(opcode, type)];
  }

 private:
  static size_t place_of(Opcode opcode, Type type) {
    return (static_cast<size_t>(opcode) * kTypeCount) + static_cast<size_t>(type);
  }

  std::vector<Encoding> encodings_;
  std::array<std::vector<const Encoding*>, kOpcodeCount * kTypeCount> by_type_;
};

const Table& the_table() {
  static const Table kInstance;
  return kInstance;
}

}  // namespace

std::span<const Encoding> all_encodings() { return the_table().all(); }

std::span<const Encoding* const> encodings_of(Opcode opcode, Type type) {
  return the_table().find(opcode, type);
}

}  // namespace kiln::mali::bifrost
