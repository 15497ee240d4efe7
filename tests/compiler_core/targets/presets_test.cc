#include "compiler_core/targets/presets.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

namespace kiln {
namespace {

using testing::HasSubstr;

absl::StatusOr<v1::CompileSettings> resolve(std::string_view preset, const std::string& text = "") {
  v1::CompileSettings settings;
  *settings.mutable_target() = find_preset(preset).value();
  EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(text, &settings)) << text;
  return resolve_settings(settings);
}

std::string resolved(std::string_view preset, const std::string& text = "") {
  return resolve(preset, text).value().SerializeAsString();
}

TEST(Presets, AGpuIsRobustOnlyWhenAsked) {
  EXPECT_FALSE(resolve("mali-g610")->state().robust_access());
  EXPECT_TRUE(resolve("mali-g610", "state { robust_access: true }")->state().robust_access());
}

TEST(Presets, WhatATargetDoesNotReadIsCleared) {
  const std::string stages =
      "state { colour_formats: 37 tile_inputs {} draws_points: true "
      "transform_feedback: true linear_varyings: 1 }";
  EXPECT_NE(resolved("mali-g57", stages), resolved("mali-g57"));
  EXPECT_EQ(resolved("opencl-mali-g610", stages), resolved("opencl-mali-g610"));
  EXPECT_EQ(resolved("llvmpipe-aarch64",
                     stages + " options { max_registers: 20 rounded_division: true }"),
            resolved("llvmpipe-aarch64"));
  EXPECT_EQ(resolved("mali-g57", "options { avoid_aos: true max_registers: 64 }"),
            resolved("mali-g57"));
}

TEST(Presets, OnlyIntelReadsWidthsPatchesAndAlphaToCoverage) {
  const std::string patches = "state { patch_vertices: 3 patch_domain: DOMAIN_ISOLINES }";
  const std::string width = "options { simd_width: 16 }";
  const std::string coverage = "state { alpha_to_coverage: true }";
  for (const std::string& text : {patches, width, coverage}) {
    EXPECT_NE(resolved("intel-skl", text), resolved("intel-skl"));
    EXPECT_EQ(resolved("mali-g57", text), resolved("mali-g57"));
    EXPECT_EQ(resolved("llvmpipe-aarch64", text), resolved("llvmpipe-aarch64"));
  }
  EXPECT_EQ(resolved("opencl-intel-tgl", patches + "options { packed_uniforms: true }"),
            resolved("opencl-intel-tgl"));
  EXPECT_EQ(resolved("intel-tgl",
                     "options { avoid_aos: true max_registers: 128 } state { tile_inputs {} "
                     "draws_points: true linear_varyings: 1 }"),
            resolved("intel-tgl"));
}

TEST(Presets, TheOrderOfTileInputsDoesNotMatter) {
  EXPECT_EQ(resolved("mali-g57", "state { tile_inputs { set: 1 } tile_inputs { binding: 2 } }"),
            resolved("mali-g57", "state { tile_inputs { binding: 2 } tile_inputs { set: 1 } }"));
}

TEST(Presets, AGpuRefusesWhatItCannotDo) {
  const auto refusal = [](std::string_view preset, const std::string& text) {
    return std::string(resolve(preset, text).status().message());
  };
  EXPECT_THAT(refusal("mali-g57", "target { mali { architecture: 8 } }"), HasSubstr("9 or 10"));
  EXPECT_THAT(refusal("opencl-mali-g610", "target { mali { architecture: 7 } }"),
              HasSubstr("Bifrost"));
  EXPECT_THAT(refusal("mali-g57", "options { max_registers: 15 }"), HasSubstr("from 16 to 64"));
  EXPECT_THAT(refusal("mali-g57", "state { colour_formats: [1,1,1,1,1,1,1,1,1] }"),
              HasSubstr("has 9"));
  EXPECT_THAT(refusal("mali-g57", "state { tile_inputs { attachment: 8 } }"),
              HasSubstr("last is 7"));
  EXPECT_THAT(refusal("mali-g57", "state { tile_inputs {} tile_inputs {} }"), HasSubstr("twice"));
  EXPECT_THAT(refusal("opencl-mali-g610", "state { robust_access: true }"), HasSubstr("CPU"));
  EXPECT_THAT(refusal("intel-skl", "target { intel { generation: 11 } }"), HasSubstr("9 or 12"));
  EXPECT_THAT(refusal("intel-skl", "options { simd_width: 4 }"), HasSubstr("8, 16 or 32"));
  EXPECT_THAT(refusal("intel-skl", "options { max_registers: 129 }"), HasSubstr("32 to 128"));
  EXPECT_THAT(refusal("intel-skl", "state { patch_vertices: 33 }"), HasSubstr("most is 32"));
  EXPECT_THAT(refusal("intel-skl", "state { patch_domain: 4 }"), HasSubstr("no known domain"));
}

}  // namespace
}  // namespace kiln
