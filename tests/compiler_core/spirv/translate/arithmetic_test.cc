#include <absl/strings/str_cat.h>

#include <cmath>

#include "tests/compiler_core/spirv/translate/translate_testing.h"

namespace kiln::spirv {
namespace {

using testing::FloatNear;
using testing::Pointwise;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kLargest = std::numeric_limits<float>::max();

// Checks an expression of x over a range, within a relative error.
void expect_function(const std::string& expression, double (*reference)(double), float low,
                     float high) {
  constexpr int kPoints = 101;
  std::vector<float> inputs(kPoints);
  for (int i = 0; i < kPoints; ++i) inputs[i] = std::lerp(low, high, i / (kPoints - 1.0F));
  const std::vector<float> outputs = floats_of(run(
      compute_glsl("", "float x = f[gl_WorkGroupID.x]; f[gl_WorkGroupID.x] = " + expression + ";"),
      words_of(inputs), {}, {.groups = {kPoints, 1, 1}}));
  for (int i = 0; i < kPoints; ++i) {
    const double wanted = reference(inputs[i]);
    EXPECT_NEAR(outputs[i], wanted, 1e-5 * std::abs(wanted) + 1e-12)
        << expression << " of " << inputs[i];
  }
}

TEST(Glsl, ApproximatesElementaryFunctions) {
  expect_function("tan(x)", std::tan, -1.5, 1.5);
  expect_function("asin(x)", std::asin, -1, 1);
  expect_function("asin(x)", std::asin, -1e-4, 1e-4);
  expect_function("acos(x)", std::acos, -1, 1);
  expect_function("atan(x)", std::atan, -5, 5);
  expect_function("atan(x, -0.7)", [](double y) { return std::atan2(y, -0.7); }, -5, 6);
  expect_function("atan(-0.7, x)", [](double x) { return std::atan2(-0.7, x); }, -5, 5);
  expect_function("sinh(x)", std::sinh, -8, 8);
  expect_function("cosh(x)", std::cosh, -8, 8);
  expect_function("tanh(x)", std::tanh, -200, 200);
  expect_function("tanh(x)", std::tanh, -3, 3);
  expect_function("asinh(x)", std::asinh, -50, 50);
  expect_function("acosh(x)", std::acosh, 1, 50);
  expect_function("atanh(x)", std::atanh, -0.9, 0.9);
  expect_function("exp(x)", std::exp, -20, 20);
  expect_function("log(x)", std::log, 2, 1000);
}

TEST(Glsl, ComputesCommonAndGeometricFunctions) {
  const Words results = run_glsl(R"(
    const float x = f[0];
    const vec2 v = vec2(f[1], f[2]), up = vec2(0, 1);
    const vec2 bent = refract(normalize(-v), up, 0.5), mirrored = reflect(v, up);
    const float all[] = {sign(x), fract(x), mod(x, 2), step(x, -2), smoothstep(-2, 0, x),
                         mix(3, 5, x), length(v), distance(v, up * 4), bent.x, bent.y, mirrored.y,
                         faceforward(v, v, up).x, refract(normalize(-v), up, 3).x,
                         cross(vec3(v, 1), vec3(x, 0, 2)).y, degrees(radians(x)), clamp(x, -1, 1)};
    for (int n = 0; n < all.length(); ++n) f[n] = all[n];)",
                                 words_of({-1.5, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
  const std::vector<float> wanted = {-1,   0.5,        0.5, 0,  0.15625, 0,    5,    3,
                                     -0.3, -0.9539392, -4,  -3, 0,       -7.5, -1.5, -1};
  EXPECT_THAT(floats_of(results), Pointwise(FloatNear(1e-5), wanted));
}

TEST(Glsl, SplitsAndScalesFloats) {
  const std::string split = compute_glsl("", "f[0] = frexp(f[0], i[1]);");
  EXPECT_THAT(run(split, {bits(-12), 0}), ElementsAre(bits(-0.75), 4));
  EXPECT_THAT(run(split, {1, 0}), ElementsAre(bits(0.5), -148U));
  EXPECT_THAT(run(split, {0, 9}), ElementsAre(0, 0));
  EXPECT_THAT(run_glsl("f[0] = float(frexp(double(f[0]), i[1]));", {bits(3), 0}),
              ElementsAre(bits(0.75), 2));
  EXPECT_EQ(run_glsl("f[0] = ldexp(f[0], i[1]);", {bits(0.5), 128})[0], bits(0x1p127));
  EXPECT_EQ(run_glsl("f[0] = ldexp(f[0], i[1]);", {bits(1), -1000U})[0], 0);
  EXPECT_THAT(floats_of(run_glsl("f[0] = modf(f[0], f[1]);", words_of({-2.25, 0}))),
              ElementsAre(-0.25, -2));
}

TEST(Glsl, PacksAndUnpacks) {
  EXPECT_THAT(run_glsl(R"(
    const vec4 v = vec4(f[0], f[1], f[2], f[3]);
    u[0] = packUnorm4x8(v); u[1] = packSnorm4x8(v); u[2] = packSnorm2x16(v.xy); u[3] = packHalf2x16(v.yz);)",
                       words_of({0.25, -1, 2, 0})),
              ElementsAre(0x00ff0040, 0x007f8120, 0x80012000, 0x4000bc00));
  EXPECT_THAT(floats_of(run_glsl(R"(
    const uint w = u[0];
    f[0] = unpackUnorm4x8(w).x; f[1] = unpackSnorm4x8(w).z; f[2] = unpackSnorm2x16(w).x;
    f[3] = unpackUnorm2x16(w | w >> 1 | 0x8000).x; f[4] = unpackHalf2x16(w).y;)",
                                 {0x3c807fff, 0, 0, 0, 0})),
              ElementsAre(1, -1, 1, 1, 1.125));
}

TEST(Matrices, InvertAndHaveDeterminants) {
  const std::vector<float> cells = {2, 1, 0, 3, -1, 4, 2, 1, 5, 0, 1, -2, 1, 3, -3, 2, 0, 0};
  const std::string check = R"(
    mat4 whole;
    for (int n = 0; n < 16; ++n) whole[n / 4][n % 4] = f[n];
    const M m = M(whole), error = m * inverse(m) - M(1);
    f[16] = determinant(m);
    for (int n = 0; n < m.length(); ++n) f[17] += length(error[n]);)";
  for (const auto& [type, determinant] : {std::pair("mat2", 9), {"mat3", 19}, {"mat4", -317}}) {
    const std::vector<float> results =
        floats_of(run(compute_glsl(absl::StrCat("#define M ", type), check), words_of(cells)));
    EXPECT_EQ(results[16], determinant) << type;
    EXPECT_LT(results[17], 1e-5) << type;
  }
}

TEST(Matrices, MultiplyInEveryShape) {
  EXPECT_THAT(floats_of(run_glsl(R"(
    const vec2 a = vec2(f[0], f[1]);
    const vec3 b = vec3(f[2], f[3], f[4]);
    const mat2x3 m = outerProduct(b, a);
    f[0] = m[1][2]; f[1] = (m * a).y; f[2] = (b * m).y; f[3] = (transpose(m) * m)[1][0]; f[4] = (m * 3)[0][1];)",
                                 words_of({1, 2, 3, 4, 5}))),
              ElementsAre(10, 20, 100, 100, 12));
}

TEST(Integers, HandleEmptyAndWholeBitFields) {
  const std::string module = compute_glsl("", R"(
    const int offset = i[1], count = i[2];
    u[1] = bitfieldExtract(u[0], offset, count);
    i[2] = bitfieldExtract(i[0], offset, count);
    u[0] = bitfieldInsert(u[0], 5, offset, count);)");
  EXPECT_THAT(run(module, {0xabcd, 4, 4}), ElementsAre(0xab5d, 0xc, -4U));
  EXPECT_THAT(run(module, {0xabcd, 32, 0}), ElementsAre(0xabcd, 0, 0));
  EXPECT_THAT(run(module, {0xabcd, 0, 32}), ElementsAre(5, 0xabcd, 0xabcd));
}

TEST(Integers, CarryAndTakeSigns) {
  EXPECT_THAT(run_glsl(R"(
    const int a = i[0], b = i[1];
    u[0] = uaddCarry(a, b, u[1]); usubBorrow(b, a, u[2]); imulExtended(a, b, i[3], i[4]);
    i[5] = a % b; i[6] = b % a; i[7] = a % 4; i[8] = findMSB(a); i[9] = sign(a);)",
                       {-7U, 9, 0, 0, 0, 0, 0, 0, 0, 0}),
              ElementsAre(2, 1, 1, ~0U, -63U, 2, -5U, 1, 2, ~0U));
}

TEST(Integers, SaturateDotProducts) {
  const std::string module = compute_assembly({.version = "1.6",
                                               .preamble = R"(
    OpCapability DotProduct
    OpCapability DotProductInput4x8BitPacked)",
                                               .body = R"(
    %signed = OpSDotAccSat %uint %v0 %v1 %v2 PackedVectorFormat4x8Bit
    %unsigned = OpUDotAccSat %uint %v0 %v1 %v3 PackedVectorFormat4x8Bit
    %mixed = OpSUDot %uint %v0 %v1 PackedVectorFormat4x8Bit
    OpStore %p0 %mixed
    OpStore %p2 %signed
    OpStore %p3 %unsigned)"});
  EXPECT_THAT(run(module, {0x02ff, 0xfe03, 10, 10}), ElementsAre(505, 0xfe03, 3, 1283));
  EXPECT_THAT(run(module, {0x02ff, 0xfe03, 0x80000001, -9U}),
              ElementsAre(505, 0xfe03, 1U << 31, ~0U));
}

// A module that computes the word %bits from the floats %x and %y.
std::string float_module(const std::string& mode, const std::string& body) {
  Parts parts{.version = "1.4",
              .preamble = "OpCapability Float16\n",
              .declarations = "%half = OpTypeFloat 16",
              .body = "%x = OpBitcast %float %v0\n%y = OpBitcast %float %v1\n" + body +
                      "\nOpStore %p0 %bits"};
  if (!mode.empty()) {
    parts.preamble += "OpCapability " + mode;
    parts.annotations =
        "OpExecutionMode %main " + mode + " 32\nOpExecutionMode %main " + mode + " 16";
  }
  return compute_assembly(parts);
}

float compute(const std::string& mode, const std::string& code, float x, float y = 0) {
  const std::string module = float_module(mode, code + "\n%bits = OpBitcast %uint %r");
  return floats_of(run(module, words_of({x, y})))[0];
}

TEST(Floats, CompareNansAsEachInstructionSays) {
  const auto truths = [](const std::string& name) {
    const std::string module = float_module(
        "", "%holds = " + name + " %bool %x %y\n%bits = OpSelect %uint %holds %one %zero");
    std::string row;
    for (const float x : {1.0F, 2.0F, 3.0F, kNan})
      absl::StrAppend(&row, run(module, words_of({x, 2}))[0]);
    return row;
  };
  for (const auto& [name, ordered] : {std::pair<std::string, std::string>("Equal", "010"),
                                      {"NotEqual", "101"},
                                      {"LessThan", "100"},
                                      {"LessThanEqual", "110"},
                                      {"GreaterThan", "001"},
                                      {"GreaterThanEqual", "011"}}) {
    EXPECT_EQ(truths("OpFOrd" + name), ordered + "0") << name;
    EXPECT_EQ(truths("OpFUnord" + name), ordered + "1") << name;
  }
}

TEST(Floats, QuantiseToHalves) {
  const std::string code = "%r = OpQuantizeToF16 %float %x";
  EXPECT_EQ(compute("", code, 1 + 0x1p-12), 1);
  EXPECT_EQ(compute("", code, 1e-5), 0);
  EXPECT_EQ(compute("", code, -1e5), -kInfinity);
}

TEST(FloatControls, FlushOperandsAndResults) {
  const std::string code = "%r = OpFMul %float %x %y";
  EXPECT_EQ(compute("DenormPreserve", code, 0x1p-130, 0x1p30), 0x1p-100);
  EXPECT_EQ(compute("DenormFlushToZero", code, 0x1p-130, 0x1p30), 0);
  EXPECT_EQ(bits(compute("DenormFlushToZero", code, -0x1p-100, 0x1p-30)), bits(-0.0));
}

TEST(FloatControls, RoundTowardZero) {
  const auto toward_zero = std::bind_front(compute, "RoundingModeRTZ");
  EXPECT_EQ(toward_zero("%r = OpFSub %float %x %y", 1, 0x1p-60), 1 - 0x1p-24);
  EXPECT_EQ(toward_zero("%r = OpFAdd %float %x %y", -1, -0x1.8p-24), -1);
  EXPECT_EQ(toward_zero("%r = OpFAdd %float %x %y", kLargest, kLargest), kLargest);
  EXPECT_EQ(toward_zero("%r = OpFAdd %float %x %y", kInfinity, 1), kInfinity);
  EXPECT_EQ(toward_zero("%r = OpFMul %float %x %y", -3, 1.0F / 3), -1);
  EXPECT_EQ(toward_zero("%r = OpFMul %float %x %y", 1.75, 1 + 0x1p-23), 1.75 + 0x1p-23);
  EXPECT_EQ(toward_zero("%r = OpFMul %float %x %y", 0x1p-149, 0.75), 0);
  EXPECT_EQ(toward_zero("%r = OpConvertUToF %float %v0", -kLargest, 0), 0xff7fff00);
  EXPECT_EQ(toward_zero("%r = OpConvertSToF %float %v0", std::bit_cast<float>(-0x7fffffff), 0),
            -0x7fffff80);
  EXPECT_EQ(toward_zero("%h = OpFConvert %half %x\n%r = OpFConvert %float %h", 1e6, 0), 65504);
}

TEST(FloatControls, RoundAConversionAsItIsDecorated) {
  const auto narrowed = [](const std::string& mode, float value) {
    const std::string module =
        compute_assembly({.preamble = "OpCapability StorageBuffer16BitAccess",
                          .annotations = "OpDecorate %h FPRoundingMode " + mode + R"(
      OpDecorate %holder Block
      OpMemberDecorate %holder 0 Offset 4
      OpDecorate %halves Binding 0)",
                          .declarations = R"(
      %half = OpTypeFloat 16
      %holder = OpTypeStruct %half
      %holder_pointer = OpTypePointer StorageBuffer %holder
      %half_pointer = OpTypePointer StorageBuffer %half
      %halves = OpVariable %holder_pointer StorageBuffer)",
                          .body = R"(
      %x = OpBitcast %float %v0
      %h = OpFConvert %half %x
      %to = OpAccessChain %half_pointer %halves %zero
      OpStore %to %h)"});
    return run(module, {bits(value), 0})[1];
  };
  EXPECT_EQ(narrowed("RTP", 1.0001), 0x3c01);
  EXPECT_EQ(narrowed("RTP", -1.0009), 0xbc00);
  EXPECT_EQ(narrowed("RTN", -1.0001), 0xbc01);
  EXPECT_EQ(narrowed("RTZ", 1.0009), 0x3c00);
}

TEST(Constants, FoldOperationsOnSpecialisedValues) {
  const std::string module = compute_glsl(R"(
    layout(constant_id = 0) const int kBase = 1;
    layout(constant_id = 1) const bool kFlip = false;
    const ivec2 kPair = ivec2(kBase, 10).yx * 3;
    const int kPicked = kFlip ? kPair.y % 4 : kPair.x;)",
                                          "i[0] = kPicked;");
  EXPECT_THAT(run(module, {0}), ElementsAre(30));
  EXPECT_THAT(run(module, {0}, {{SpecId{0}, -5U}, {SpecId{1}, 1}}), ElementsAre(1));
}

TEST(Constants, RefuseAnOperationOnTheWrongTypes) {
  EXPECT_THAT(translation_verdict(
                  compute_assembly({.declarations = "%sum = OpSpecConstantOp %uint IAdd %one %true",
                                    .body = "OpStore %p0 %sum"})),
              is_invalid("do not suit OpIAdd"));
}

}  // namespace
}  // namespace kiln::spirv
