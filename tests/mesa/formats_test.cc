// Profiles from clients, entries from hosts, and the databases made of them.

#include <gmock/gmock.h>
#include <zlib.h>

#include <random>

#include "mesa/profile.h"
#include "tests/mesa/farm.h"
#include "tests/mesa/samples.h"
#include "vulkan/foz_format.h"

namespace kiln::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

v1::DriverProfile valid_profile() {
  v1::DriverProfile profile = tiger_lake();
  profile.set_driver(v1::DriverProfile::DRIVER_ANV);
  profile.set_architecture("x86_64");
  profile.set_build_id("00ff");
  profile.mutable_identity()->set_cache_folder("00ff/anv_9a49");
  return profile;
}

TEST(Profile, IsRefusedByTheFieldThatIsWrong) {
  using Profile = v1::DriverProfile;
  const auto set_variable = [](const char* name, const char* value) {
    return [=](Profile& profile) {
      Profile::Variable& variable = *profile.add_environment();
      variable.set_name(name);
      variable.set_value(value);
    };
  };
  const std::vector<std::pair<const char*, std::function<void(Profile&)>>> cases = {
      {"driver is not", [](Profile& p) { p.clear_driver(); }},
      {"architecture", [](Profile& p) { p.set_architecture("../x86_64"); }},
      {"build_id", [](Profile& p) { p.set_build_id("/usr/lib/libvulkan_intel.so"); }},
      {"build_id", [](Profile& p) { p.clear_build_id(); }},
      {"llvm_build_id", [](Profile& p) { p.set_llvm_build_id("ABC"); }},
      {"device_name", [](Profile& p) { p.mutable_identity()->set_device_name("a\nb"); }},
      {"cache_folder", [](Profile& p) { p.mutable_identity()->set_cache_folder("../up"); }},
      {"cache_folder", [](Profile& p) { p.mutable_identity()->set_cache_folder("/root"); }},
      {"environment", set_variable("LD_PRELOAD", "own")},
      {"environment", set_variable("INTEL_DEBUG", "a/path")},
      {"kernel is not", [](Profile& p) { p.mutable_kernel()->set_driver("xe"); }},
      {"processor", [](Profile& p) { p.mutable_processor()->set_usable_count(1); }},
      {"1 MiB", [](Profile& p) { p.add_drirc(std::string(1 << 20, ' ')); }},
      {"field", [](Profile& p) { ASSERT_TRUE(p.MergeFromString("\xf8\x01\x01")); }},
  };
  Profile tuned = valid_profile();
  set_variable("INTEL_DEBUG", "no16,no32")(tuned);
  EXPECT_EQ(mesa::check_profile(tuned), absl::OkStatus());
  for (const auto& [complaint, change] : cases) {
    Profile profile = valid_profile();
    change(profile);
    EXPECT_THAT(std::string(mesa::check_profile(profile).message()), HasSubstr(complaint));
  }
}

std::string envelope_of(char codec, const std::string& gpu = "anv_9a49") {
  return codec + "\1"s + "00ff\0"s + gpu + "\0\10"s + std::string(8, '\2');
}

std::string noise(size_t bytes) {
  std::mt19937 random(bytes);
  std::string text(bytes, '\0');
  for (char& each : text) each = static_cast<char>(random());
  return text;
}

TEST(Entry, SurvivesWrappingInEitherCodecWithAnyPadding) {
  for (const char codec : {'s', 'z'}) {
    for (const size_t bytes : {0, 1, 2, 100'003}) {
      const std::string envelope = envelope_of(codec, std::string(1 + bytes % 4, 'g'));
      const auto unwrapped = mesa::unwrap(mesa::Envelope::parse(envelope)->wrap(noise(bytes)));
      EXPECT_EQ(unwrapped.value().envelope, envelope);
      EXPECT_EQ(unwrapped->content, noise(bytes));
    }
  }
}

TEST(Entry, IsNeverTakenCutOrDamaged) {
  const std::string envelope = envelope_of('s');
  const std::string stored = mesa::Envelope::parse(envelope)->wrap(noise(50));
  for (size_t at = 0; at < stored.size(); ++at) {
    EXPECT_FALSE(mesa::unwrap(stored.substr(0, at)).ok()) << at;
    std::string damaged = stored;
    damaged[at] ^= 0x10;
    // Only the header, which has no checksum, can differ unnoticed.
    if (const auto unwrapped = mesa::unwrap(damaged); unwrapped.ok())
      EXPECT_TRUE(at < envelope.size() + 3 && unwrapped->content == noise(50)) << at;
  }
  for (size_t at = 0; at < envelope.size(); ++at)
    EXPECT_FALSE(mesa::Envelope::parse(envelope.substr(0, at)).ok()) << at;
  EXPECT_FALSE(mesa::Envelope::parse(envelope_of('s', "..")).ok());
}

TEST(Database, IndexesEachEntryAndKeepsTheOldOneOnFailure) {
  Entries entries = {{mesa::kEnvelopeKey, envelope_of('s')}};
  for (char i = 1; i <= 5; ++i) entries[{i}] = noise(400'000 + i);
  const TempDir folder;
  const mesa::Database database{folder.path(), "00ff/anv_9a49", "name"};
  const auto read = [&](const mesa::CacheKey& key) { return entries.at(key); };
  ASSERT_EQ(mesa::write_database(database, keys_of(entries), read), absl::OkStatus());

  const std::string data = read_file(database.data_file());
  char count = 0;
  vulkan::for_each_foz_entry(
      read_file(database.index_file()).substr(vulkan::kFozHeader.size()),
      [&](const vulkan::FozEntryHeader& indexed, std::string_view payload) {
        uint64_t offset = 0;
        payload.copy(reinterpret_cast<char*>(&offset), sizeof offset);
        vulkan::FozEntryHeader header{};
        offset -= header.name.size();
        data.copy(reinterpret_cast<char*>(&header), sizeof header, offset);
        const std::string stored = data.substr(offset + sizeof header, header.stored_bytes);
        EXPECT_EQ(header.name, indexed.name);
        EXPECT_EQ(header.crc ^ 0xffffffff,
                  crc32(0, reinterpret_cast<const Bytef*>(stored.data()), stored.size()));
        EXPECT_EQ(mesa::unwrap(stored).value().content, entries.at({++count}));
      });
  EXPECT_EQ(count, 5);

  entries[mesa::kEnvelopeKey] = envelope_of('s', "anv_1912");
  EXPECT_THAT(std::string(mesa::write_database(database, keys_of(entries), read).message()),
              HasSubstr("another driver's"));
  EXPECT_EQ(read_file(database.data_file()), data);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(database.folder()), {}), 2);
}

}  // namespace
}  // namespace kiln::test
