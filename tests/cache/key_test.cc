#include "cache/key.h"

#include <gmock/gmock.h>

#include <functional>
#include <set>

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

void change(Message& message, const FieldDescriptor* field) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  ASSERT_FALSE(field->is_repeated()) << "keys need a fixed order for " << field->full_name();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return fields.SetBool(&message, field, !fields.GetBool(message, field));
    case FieldDescriptor::CPPTYPE_UINT32:
      return fields.SetUInt32(&message, field, std::max(1U, 2 * fields.GetUInt32(message, field)));
    case FieldDescriptor::CPPTYPE_ENUM:
      return fields.SetEnumValue(&message, field, fields.GetEnumValue(message, field) + 1);
    case FieldDescriptor::CPPTYPE_STRING: return fields.SetString(&message, field, "changed");
    default: FAIL() << "this test cannot change " << field->full_name();
  }
}

// Calls `visit` with each field changed in turn, at any depth.
void change_each_field(Message& message, const std::function<void(const FieldDescriptor*)>& visit) {
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* const field = message.GetDescriptor()->field(i);
    const std::string original = message.SerializeAsString();
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE && !field->is_repeated()) {
      change_each_field(*message.GetReflection()->MutableMessage(&message, field), visit);
    } else {
      change(message, field);
      visit(field);
    }
    ASSERT_TRUE(message.ParseFromString(original));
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

TEST(KeyTest, EverySettingsFieldChangesItButTheLabel) {
  Inputs inputs;
  inputs.settings = ResolvedSettings::resolve(inputs.settings)->settings();
  std::set<Digest> keys = {key_of(inputs)};
  std::vector<std::string> ignored;
  change_each_field(inputs.settings, [&](const FieldDescriptor* field) {
    if (!keys.insert(key_of(inputs)).second) ignored.push_back(field->full_name());
  });
  EXPECT_THAT(ignored, testing::ElementsAre("kiln.v1.Target.name"));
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
