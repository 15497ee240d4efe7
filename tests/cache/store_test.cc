#include "cache/store.h"

#include <gmock/gmock.h>
#include <rocksdb/db.h>
#include <sys/stat.h>

#include <random>

#include "tests/support/files.h"

namespace kiln::cache {
namespace {

using testing::HasSubstr;

class StoreTest : public testing::Test {
 protected:
  v1::Artifact publish(const Title& title, const std::string& binary) {
    v1::Artifact artifact;
    artifact.mutable_binary()->set_content(binary);
    artifact.mutable_ir()->set_content("IR");
    Update update;
    update.add_artifact(title, key, artifact);
    EXPECT_TRUE(store->publish({&update, 1}).ok());
    return artifact;
  }

  // Changes the rows behind the store's back, then opens it again.
  template <typename Edit>
  absl::Status tamper(const Edit& edit) {
    store.reset();
    rocksdb::DB* database = nullptr;
    EXPECT_TRUE(rocksdb::DB::Open({}, folder.path(), &database).ok());
    EXPECT_TRUE(edit(*std::unique_ptr<rocksdb::DB>(database)).ok());
    auto reopened = Store::open(folder.path());
    if (!reopened.ok()) return reopened.status();
    store = *std::move(reopened);
    return absl::OkStatus();
  }

  const test::TempDir folder;
  const Digest key = Digest::of("key");
  std::unique_ptr<Store> store = Store::open(folder.path()).value();
};

TEST_F(StoreTest, KeepsModulesAndArtifactsAcrossAReopening) {
  const v1::Artifact published = publish({}, "code");
  internal::ModuleRecord record;
  record.set_size(6);
  Update update;
  update.add_module({}, Digest::of("module"), "module", record);
  ASSERT_TRUE(store->publish({&update, 1}).ok());
  store.reset();
  store = Store::open(folder.path()).value();

  EXPECT_EQ(store->find_artifact({}, key)->SerializeAsString(), published.SerializeAsString());
  EXPECT_EQ(store->read_blob(Digest::of("code").view()), "code");
  EXPECT_EQ(store->find_module({}, Digest::of("module"))->size(), 6);
  EXPECT_EQ(store->read_blob(Digest::of("module").view()), "module");
}

TEST_F(StoreTest, ATitleIsNotThePrefixOfAnother) {
  publish(*Title::parse("game2"), "code");
  EXPECT_FALSE(store->find_artifact(*Title::parse("game"), key));
  EXPECT_EQ(store->usage(*Title::parse("game")).artifacts, 0);
  EXPECT_EQ(store->usage(*Title::parse("game2")).artifacts, 1);
}

TEST_F(StoreTest, ABlobThatIsDamagedForeignOrGoneIsAMissUntilPublishedAgain) {
  using Edit = std::function<rocksdb::Status(rocksdb::DB&)>;
  const std::string row = "b" + Digest::of("code").bytes();
  const auto value_of = [](rocksdb::DB& database, const std::string& name) {
    std::string value;
    EXPECT_TRUE(database.Get({}, name, &value).ok());
    return value;
  };
  const std::vector<Edit> edits = {
      [&](rocksdb::DB& database) { return database.Delete({}, row); },
      [&](rocksdb::DB& database) { return database.Put({}, row, "short"); },
      [&](rocksdb::DB& database) { return database.Put({}, row, value_of(database, row) + "x"); },
      [&](rocksdb::DB& database) {
        return database.Put({}, row, value_of(database, "b" + Digest::of("IR").bytes()));
      }};

  publish({}, "code");
  for (const Edit& edit : edits) {
    ASSERT_TRUE(tamper(edit).ok());
    EXPECT_FALSE(store->find_artifact({}, key));
    EXPECT_FALSE(store->read_blob(Digest::of("code").view()));
    publish({}, "code");
    EXPECT_TRUE(store->find_artifact({}, key));
  }
}

TEST_F(StoreTest, OpensWithItsTablesCutShort) {
  publish({}, "code");
  store.reset();
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    if (file.path().extension() == ".sst") std::filesystem::resize_file(file, file.file_size() / 2);
  }
  store = Store::open(folder.path()).value();
  EXPECT_FALSE(store->find_artifact({}, key));
  publish({}, "code");
  EXPECT_TRUE(store->find_artifact({}, key));
}

TEST_F(StoreTest, RefusesAnotherFormat) {
  const auto status =
      tamper([](rocksdb::DB& database) { return database.Put({}, "format", "99"); });
  EXPECT_THAT(status.ToString(), HasSubstr("it has format 99"));
}

TEST_F(StoreTest, RefusesAnotherProgramsDatabase) {
  publish({}, "code");
  const auto status = tamper([](rocksdb::DB& database) { return database.Delete({}, "format"); });
  EXPECT_THAT(status.ToString(), HasSubstr("not a Kiln store"));
}

TEST_F(StoreTest, CompressesAndReportsTheSizeOnDisk) {
  constexpr size_t kSize = 4 << 20;
  std::minstd_rand random(1);
  std::string half_noise(2 * kSize, '\0');
  for (size_t i = 0; i < kSize; ++i) half_noise[i] = static_cast<char>(random());
  publish({}, half_noise);

  uint64_t allocated = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    struct stat about{};
    ASSERT_EQ(stat(file.path().c_str(), &about), 0);
    allocated += about.st_blocks * 512;
  }
  const uint64_t reported = store->usage({}).disk_bytes;
  EXPECT_NEAR(reported, kSize, kSize * 0.05);
  EXPECT_LT(allocated, reported * 1.05);
}

}  // namespace
}  // namespace kiln::cache
