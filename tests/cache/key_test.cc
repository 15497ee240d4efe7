#include "cache/key.h"

#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <set>

#include "cache/hex.h"

namespace kiln::cache {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

v1::CompileSettings settings_for(const std::string& preset) {
  v1::CompileSettings settings;
  settings.mutable_target()->set_name(preset);
  return settings;
}

struct Inputs {
  std::string compiler = "compiler";
  std::string module = "module";
  std::string entry = "main";
  v1::Stage stage = v1::STAGE_COMPUTE;
  spirv::Specialisation specialisation;
  v1::CompileSettings settings = settings_for("llvmpipe-x86-64-v3");
};

Digest key_of(const Inputs& inputs) {
  return make_key({.compiler = Digest::of(inputs.compiler),
                   .module = Digest::of(inputs.module),
                   .entry = inputs.entry,
                   .stage = inputs.stage,
                   .specialisation = inputs.specialisation,
                   .settings = ResolvedSettings::resolve(inputs.settings).value()});
}

// A number is changed in several ways, since most are allowed only some values.
constexpr int kWays = 5;

void change(Message& message, const FieldDescriptor* field, int way) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  if (field->is_repeated()) {
    for (int i = 0; i <= way; ++i) fields.AddUInt32(&message, field, 1);
    return;
  }
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return fields.SetBool(&message, field, !fields.GetBool(message, field));
    case FieldDescriptor::CPPTYPE_UINT32: {
      const uint32_t old = fields.GetUInt32(message, field);
      return fields.SetUInt32(&message, field,
                              std::array{old + 1, old - 1, 2 * old, 9U, 16U}.at(way));
    }
    case FieldDescriptor::CPPTYPE_ENUM:
      return fields.SetEnumValue(&message, field, fields.GetEnumValue(message, field) + 1);
    case FieldDescriptor::CPPTYPE_STRING: return fields.SetString(&message, field, "changed");
    default: FAIL() << "this test cannot change " << field->full_name();
  }
}

// Changes each field of a part of some settings in turn, at any depth, and notes whether that gave
// valid settings with another key.
void try_each_field(Message& part, const Inputs& whole, std::map<std::string, bool>& matters) {
  const auto key = [&] {
    return ResolvedSettings::resolve(whole.settings).ok() ? std::optional(key_of(whole))
                                                          : std::nullopt;
  };
  const auto before = key();
  const std::string original = part.SerializeAsString();
  const google::protobuf::Reflection& fields = *part.GetReflection();
  for (int i = 0; i < part.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* const field = part.GetDescriptor()->field(i);
    for (int way = 0; way < kWays; ++way) {
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
        try_each_field(field->is_repeated() ? *fields.AddMessage(&part, field)
                                            : *fields.MutableMessage(&part, field),
                       whole, matters);
      } else {
        change(part, field, way);
        matters[field->full_name()] |= before && key() && key() != before;
      }
      ASSERT_TRUE(part.ParseFromString(original));
    }
  }
}

TEST(DigestTest, IsSha256) {
  EXPECT_EQ(Digest::of_joined({"a", "bc"}).hex(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(DigestTest, ReadsOnlyWholeHex) {
  const Digest digest = Digest::of("a");
  EXPECT_EQ(Digest::from_hex(digest.hex(), "key").value(), digest);
  for (const std::string& hex : {std::string(), digest.hex().substr(2), std::string(64, 'g')}) {
    EXPECT_FALSE(Digest::from_hex(hex, "key").ok()) << hex;
  }
}

TEST(HexTest, TakesOnlyPairsOfDigits) {
  EXPECT_EQ(bytes_of_hex(""), "");
  EXPECT_EQ(bytes_of_hex("00fF4b"), std::string("\0\xffK", 3));
  for (const char* text : {"4", "4b4", "4b ", " 4b ", "4 b", "4g", "0x4b", "\xc3\xa9"})
    EXPECT_EQ(bytes_of_hex(text), std::nullopt) << text;
}

TEST(DigestTest, FieldsDoNotRunTogether) {
  EXPECT_NE(FieldHasher().add("ab").add("c").finish(), FieldHasher().add("a").add("bc").finish());
}

TEST(KeyTest, EveryPartChangesIt) {
  const std::vector<Inputs> variants = {{},
                                        {.compiler = "other"},
                                        {.module = "other"},
                                        {.entry = "other"},
                                        {.stage = v1::STAGE_VERTEX},
                                        {.specialisation = {{spirv::SpecId{0}, 0}}},
                                        {.specialisation = {{spirv::SpecId{0}, 1}}},
                                        {.specialisation = {{spirv::SpecId{1}, 0}}},
                                        {.settings = settings_for("llvmpipe-aarch64")}};
  std::set<Digest> keys;
  for (const Inputs& inputs : variants) keys.insert(key_of(inputs));
  EXPECT_EQ(keys.size(), variants.size());
}

TEST(KeyTest, EverySettingsFieldButTheLabelChangesItOnSomeTarget) {
  std::map<std::string, bool> matters;
  for (const char* preset : {"llvmpipe-x86-64-v3", "opencl-x86-64-v3", "mali-g610", "intel-tgl"}) {
    Inputs inputs{.settings = ResolvedSettings::resolve(settings_for(preset))->settings()};
    try_each_field(inputs.settings, inputs, matters);
  }
  std::erase_if(matters, [](const auto& field) { return field.second; });
  // A Mesa target has no keys at all; see the next test.
  EXPECT_THAT(matters, testing::ElementsAre(testing::Key("kiln.v1.MesaTarget.profile"),
                                            testing::Key("kiln.v1.Target.name")));
}

TEST(KeyTest, AMesaTargetIsNamedByItsProfileAndCompilesNoLoneShader) {
  const auto target_of = [](const std::string& profile) {
    v1::Target target;
    target.mutable_mesa()->set_profile(Digest::of(profile).bytes());
    return resolve_target(target).value();
  };
  EXPECT_TRUE(same_target(target_of("a"), target_of("a")));
  EXPECT_FALSE(same_target(target_of("a"), target_of("b")));
  v1::CompileSettings settings;
  *settings.mutable_target() = target_of("a");
  EXPECT_TRUE(absl::IsInvalidArgument(ResolvedSettings::resolve(settings).status()));
}

TEST(KeyTest, DefaultsSpeltOutDoNotChangeIt) {
  Inputs spelt_out;
  spelt_out.settings.mutable_target()->mutable_cpu()->set_isa(v1::CpuTarget::ISA_X86_64_V3);
  spelt_out.settings.mutable_target()->mutable_cpu()->set_lanes(8);
  spelt_out.settings.mutable_options();
  spelt_out.settings.mutable_state()->set_robust_access(true);
  spelt_out.settings.mutable_state()->set_samples(1);
  EXPECT_EQ(key_of(spelt_out), key_of({}));
}

}  // namespace
}  // namespace kiln::cache
