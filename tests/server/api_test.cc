// What each call of kiln.v1 answers, and what it refuses.

#include <absl/strings/str_cat.h>
#include <kiln/v1/explain.pb.h>
#include <kiln/v1/mesa.pb.h>

#include "cache/digest.h"
#include "proto/protocol.h"
#include "tests/server/scripted_daemon.h"

namespace kiln::test {
namespace {

using client::Method;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ApiTest : public testing::Test {
 protected:
  std::string refusal_of(const v1::Batch& batch) const {
    const absl::Status status = daemon.call(Method::kCompile, batch).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return std::string(status.message());
  }

  ScriptedDaemon daemon;
};

TEST_F(ApiTest, AnswersForEachEntryPointAndSettings) {
  v1::Batch batch = batch_of({"a b"});
  batch.add_settings()->mutable_target()->set_name("llvmpipe-aarch64");
  std::vector<std::string> seen;
  for (const v1::Result& result : daemon.compile(batch)) {
    seen.push_back(absl::StrCat(result.entry(), result.settings(), result.last() ? " last" : ""));
  }
  EXPECT_THAT(seen, ElementsAre("a0", "a1", "b0", "b1 last"));
  EXPECT_THAT(outcomes(daemon.compile(batch)), Each("cached"));
  EXPECT_EQ(daemon.compiles().size(), 4);
}

TEST_F(ApiTest, AnUnknownEntryPointNamesThoseThatExist) {
  v1::Batch batch = batch_of({"a b"});
  batch.mutable_items(0)->mutable_selection()->set_entry("c");
  EXPECT_THAT(daemon.compile(batch).at(0).message(), HasSubstr("'a' (compute), 'b' (compute)"));
}

TEST_F(ApiTest, AsksForAModuleOnceThenKnowsItsDigest) {
  EXPECT_THAT(outcomes(daemon.compile(batch_of_digests({"a"}))), ElementsAre("missing"));
  EXPECT_THAT(outcomes(daemon.compile(batch_of({"a"}))), ElementsAre("compiled"));

  v1::Batch batch = batch_of_digests({"a"});
  batch.add_settings()->mutable_target()->set_name("llvmpipe-aarch64");
  EXPECT_THAT(outcomes(daemon.compile(batch)), ElementsAre("cached", "compiled"));
}

TEST_F(ApiTest, FilesWithOneNormalFormShareAResult) {
  const v1::Result first = daemon.compile(batch_of({"a#one"})).at(0);
  EXPECT_THAT(outcomes(daemon.compile(batch_of({"a#two"}))), ElementsAre("cached"));
  EXPECT_EQ(daemon.fetch(batch_of_digests({"a#two"})).at(0).key(), first.key());
  EXPECT_THAT(daemon.compiles(), ElementsAre("a"));
}

TEST_F(ApiTest, ConstantsCountByValueNotSpelling) {
  const auto compile_with = [&](const std::string& value) {
    v1::Batch batch = batch_of({"a"});
    batch.mutable_items(0)->mutable_selection()->add_constants()->set_value(value);
    return outcomes(daemon.compile(batch)).at(0);
  };
  EXPECT_EQ(compile_with("16"), "compiled");
  EXPECT_EQ(compile_with("0x10"), "cached");
  EXPECT_EQ(compile_with("17"), "compiled");
  EXPECT_EQ(compile_with("many"), "invalid");
}

TEST_F(ApiTest, FetchesBinaryAndIrApartByKeyOrDigest) {
  const std::string key = daemon.compile(batch_of({"a"})).at(0).key();
  v1::Batch by_key = batch_of_keys({key});
  by_key.set_want_binary(true);
  const v1::Artifact with_binary = daemon.fetch(by_key).at(0).artifact();
  EXPECT_EQ(with_binary.binary().content(), "code of a");
  EXPECT_THAT(with_binary.ir().content(), IsEmpty());

  v1::Batch by_digest = batch_of_digests({"a"});
  by_digest.set_want_ir(true);
  const v1::Artifact with_ir = daemon.fetch(by_digest).at(0).artifact();
  EXPECT_EQ(with_ir.ir().content(), "IR of a");
  EXPECT_THAT(with_ir.binary().content(), IsEmpty());
}

TEST_F(ApiTest, FetchNeverCompiles) {
  EXPECT_THAT(outcomes(daemon.fetch(batch_of({"a"}))), ElementsAre("missing"));
  EXPECT_THAT(daemon.compiles(), IsEmpty());
}

TEST_F(ApiTest, FindMissingListsOnlyWhatIsAbsent) {
  daemon.compile(batch_of({"a", "c"}));
  const auto missing = daemon.call(Method::kFindMissing, batch_of_digests({"a", "b", "c"})).value();
  ASSERT_THAT(outcomes(missing), ElementsAre("missing"));
  EXPECT_EQ(missing[0].item(), 1);
}

TEST_F(ApiTest, OneTitleLearnsNothingOfAnother) {
  const std::string key = daemon.compile(batch_of({"a", "refuse"})).at(0).key();
  const auto as_other = [&](Method method, v1::Batch batch) {
    batch.set_title("other");
    return outcomes(daemon.call(method, batch).value());
  };
  for (const Method method : {Method::kCompile, Method::kFetch, Method::kFindMissing}) {
    EXPECT_THAT(as_other(method, batch_of_keys({key})), ElementsAre("missing"));
    EXPECT_THAT(as_other(method, batch_of_digests({"a", "refuse"})),
                ElementsAre("missing", "missing"));
  }
  EXPECT_EQ(daemon.stats("other").artifacts(), 0);
  EXPECT_THAT(as_other(Method::kCompile, batch_of({"a"})), ElementsAre("compiled"));
}

TEST_F(ApiTest, AKeyOfTheWrongLengthIsAnErrorAndStoresNothing) {
  const auto results = daemon.compile(batch_of_keys({"", "short", std::string(33, 'k')}));
  EXPECT_THAT(outcomes(results), ElementsAre("invalid", "invalid", "invalid"));
  EXPECT_THAT(results.at(1).message(), HasSubstr("5 bytes"));
  EXPECT_EQ(daemon.stats().artifacts(), 0);
}

TEST_F(ApiTest, RefusesUnknownFieldsAtAnyDepth) {
  const auto refusal_with_field_in = [&](auto choose) {
    v1::Batch batch = batch_of({"a"});
    google::protobuf::Message* const message = choose(batch);
    message->GetReflection()->MutableUnknownFields(message)->AddVarint(99, 1);
    return refusal_of(batch);
  };
  EXPECT_THAT(refusal_with_field_in([](v1::Batch& batch) { return &batch; }),
              HasSubstr("kiln.v1.Batch has the unknown field 99"));
  EXPECT_THAT(refusal_with_field_in([](v1::Batch& batch) {
                return batch.mutable_settings(0)->mutable_target()->mutable_cpu();
              }),
              HasSubstr("CpuTarget"));
  EXPECT_THAT(refusal_with_field_in(
                  [](v1::Batch& batch) { return batch.mutable_items(0)->mutable_selection(); }),
              HasSubstr("Selection"));
}

TEST_F(ApiTest, NeverResolvesThisCpuForItself) {
  v1::Batch batch = batch_of({"a"});
  batch.mutable_settings(0)->mutable_target()->set_name("llvmpipe");
  EXPECT_THAT(refusal_of(batch), HasSubstr("'llvmpipe' names no device"));
}

TEST_F(ApiTest, RefusesABatchPastItsLimits) {
  v1::Batch batch = batch_of({"a"});
  const auto ending = [&] { return daemon.call(Method::kCompile, batch).status().ToString(); };
  while (batch.settings_size() <= 256) *batch.add_settings() = batch.settings(0);
  EXPECT_THAT(ending(), HasSubstr("RESOURCE_EXHAUSTED: the batch has over 256 settings"));
  while (batch.items_size() <= 131072) batch.add_items();
  EXPECT_THAT(ending(), HasSubstr("RESOURCE_EXHAUSTED: the batch has over 131072 items"));
}

TEST_F(ApiTest, RefusesAStreamThatEndsInsideAModule) {
  v1::Batch batch = batch_of({"a"});
  batch.mutable_items(0)->set_partial(true);
  EXPECT_THAT(refusal_of(batch), HasSubstr("middle of a module"));
}

TEST_F(ApiTest, AModulePastTheLimitFailsAlone) {
  v1::Batch piece = batch_of({std::string(protocol::kPieceBytes, '#')});
  piece.mutable_items(0)->set_partial(true);
  std::vector<v1::Result> results;
  const absl::Status status = daemon.connect()->exchange(
      Method::kCompile,
      [&](client::Connection::Send send) {
        for (size_t i = 0; i < protocol::kMaxModuleBytes / protocol::kPieceBytes; ++i) send(piece);
        send(batch_of({"#", "a"}));
      },
      [&](v1::Result result) { results.push_back(std::move(result)); });
  EXPECT_TRUE(status.ok()) << status;
  EXPECT_THAT(outcomes(results), ElementsAre("limit", "compiled"));
}

TEST_F(ApiTest, AnItemWithTooManyResultsIsRefused) {
  std::string module;
  for (int i = 0; i <= 65536; ++i) absl::StrAppend(&module, "e", i, " ");
  EXPECT_THAT(outcomes(daemon.compile(batch_of({module}))), ElementsAre("limit"));
}

TEST_F(ApiTest, ABinaryLargerThanAMessageArrivesWhole) {
  v1::Batch batch = batch_of({"huge"});
  batch.set_want_binary(true);
  const v1::Blob binary = daemon.compile(batch).at(0).artifact().binary();
  EXPECT_EQ(binary.content().size(), 9 << 20);
  EXPECT_EQ(cache::Digest::of(binary.content()).bytes(), binary.sha256());
}

TEST_F(ApiTest, InspectTakesAndGivesMoreThanAMessageAndStoresNothing) {
  v1::InspectRequest request;
  request.set_module("huge#" + std::string(5 << 20, 'x'));
  request.mutable_settings()->mutable_target()->set_name(kTarget);
  EXPECT_EQ(daemon.connect()->inspect(request).value().size(), 9 << 20);
  EXPECT_EQ(daemon.stats().modules(), 0);

  request.set_module("a b");
  EXPECT_THAT(daemon.connect()->inspect(request).status().ToString(), HasSubstr("choose one"));
}

TEST_F(ApiTest, WhyReadsAModuleThatWasOnlyUploaded) {
  const std::string key = daemon.compile(batch_of({"a#compiled"})).at(0).key();
  v1::UploadRequest upload;
  upload.add_modules()->set_bytes("a#captured");
  ASSERT_EQ(daemon.connect()->ask<v1::Uploaded>(upload).status(), absl::OkStatus());

  v1::WhyRequest request;
  request.set_module("a#captured");
  request.mutable_settings()->mutable_target()->set_name(kTarget);
  const v1::Explanation why =
      daemon.connect()->ask<v1::Explanations>(request).value().explanations(0);
  EXPECT_EQ(why.key(), key);
  ASSERT_EQ(why.differences_size(), 1);
  EXPECT_EQ(why.differences(0).what(), "debug text or ids");
}

TEST_F(ApiTest, StatsCountResultsAndWhatIsStored) {
  daemon.compile(batch_of({"a b", "garbage"}));
  daemon.fetch(batch_of_digests({"a b", "c"}));
  const v1::Stats stats = daemon.stats();
  EXPECT_EQ(stats.modules(), 1);
  EXPECT_EQ(stats.artifacts(), 2);
  EXPECT_EQ(stats.compiled(), 2);
  EXPECT_EQ(stats.cached(), 2);
  EXPECT_EQ(stats.missing(), 1);
  EXPECT_EQ(stats.failed(), 1);
  EXPECT_EQ(stats.workers(), 2);
}

}  // namespace
}  // namespace kiln::test
