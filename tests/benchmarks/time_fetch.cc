// The store's side of scripts/benchmark.py.
//
//   time_fetch fill STORE FILES COUNT < LIST   stores COUNT modules with a mali-g610 result each,
//                                              and writes each binary to FILES/N/M too
//   time_fetch fetch SERVER COUNT              fetches them all by key, in a random order, and
//                                              prints how many came a second
//   time_fetch wait SERVER COUNT CALLS         fetches one in each call, and prints the time in µs
//   time_fetch call SERVER COUNT               makes COUNT small calls, one after another
//   time_fetch publish SERVER NAME FIRST END   makes a release of the modules in that range
//
// The binaries are the listed files in turn, each with a number after it so that no two are equal.

#include <absl/strings/str_cat.h>
#include <grpcpp/create_channel.h>
#include <kiln/v1/service.grpc.pb.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <numeric>
#include <random>
#include <thread>

#include "cache/file.h"
#include "cache/identity.h"
#include "cache/key.h"
#include "cache/store.h"
#include "client/connection.h"
#include "proto/address.h"

namespace kiln {
namespace {

using cache::Digest;
using Clock = std::chrono::steady_clock;

constexpr int kBatch = 1000;
constexpr int kKeysInMessage = 10'000;

v1::CompileSettings settings() {
  v1::CompileSettings named;
  named.mutable_target()->set_name("mali-g610");
  return named;
}

std::string module_of(int number) { return absl::StrCat("module ", number); }

Digest key_of(int number) {
  static const auto resolved = cache::ResolvedSettings::resolve(settings()).value();
  return cache::make_key({cache::compiler_identity(),
                          Digest::of(module_of(number)),
                          "main",
                          v1::STAGE_COMPUTE,
                          {},
                          resolved});
}

absl::Status fill_store(const std::string& folder, const std::filesystem::path& files, int count) {
  std::vector<std::string> binaries;
  for (std::string path; std::getline(std::cin, path);)
    binaries.push_back(cache::read_file(path).value());
  const std::unique_ptr<cache::Store> store = cache::Store::open(folder).value();
  absl::Status status;
  for (int first = 0; first < count && status.ok(); first += kBatch) {
    const std::filesystem::path served = files / std::to_string(first / kBatch);
    std::filesystem::create_directories(served);
    cache::Update update;
    for (int number = first; number < std::min(count, first + kBatch); ++number) {
      const std::string module = module_of(number);
      internal::ModuleRecord record;
      record.set_compiler(cache::compiler_identity().bytes());
      record.set_normal_sha256(Digest::of(module).bytes());
      record.add_entry_points()->set_name("main");
      record.mutable_entry_points(0)->set_stage(v1::STAGE_COMPUTE);
      update.add_module({}, Digest::of(module), module, record);

      const std::string binary = absl::StrCat(binaries[number % binaries.size()], number);
      std::ofstream(served / std::to_string(number % kBatch)) << binary;
      v1::Artifact artifact;
      artifact.mutable_binary()->set_content(binary);
      artifact.mutable_ir()->set_content("IR " + module);
      artifact.mutable_stats()->set_instructions(number);
      update.add_artifact({}, key_of(number), artifact);
    }
    status = store->publish({&update, 1});
  }
  return status.ok() ? store->database().shrink(~uint64_t{0}) : status;
}

absl::Status fetch(client::Connection& connection, int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, std::mt19937(1));
  std::vector<v1::Batch> batches((count + kKeysInMessage - 1) / kKeysInMessage);
  for (int i = 0; i < count; ++i) {
    batches[i / kKeysInMessage].set_want_binary(true);
    batches[i / kKeysInMessage].add_items()->set_key(key_of(numbers[i]).bytes());
  }
  int fetched = 0;
  const Clock::time_point start = Clock::now();
  absl::Status status = connection.exchange(
      client::Method::kFetch,
      [&](client::Connection::Send send) { std::ranges::for_each(batches, send); },
      [&](const v1::Result& result) { fetched += !result.artifact().binary().content().empty(); });
  std::cout << count / std::chrono::duration<double>(Clock::now() - start).count() << '\n';
  return !status.ok() || fetched == count ? status : absl::DataLossError("some were missing");
}

// With gRPC itself, as a Connection starts a thread for each call.
absl::Status time_calls(const std::string& server, int count, int calls) {
  v1::Kiln::Stub stub(grpc::CreateChannel(protocol::Address::parse(server).value().uri(),
                                          grpc::InsecureChannelCredentials()));
  std::mt19937 random(1);
  for (int i = 0; i < calls; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    v1::Batch batch;
    batch.set_want_binary(true);
    batch.add_items()->set_key(key_of(static_cast<int>(random() % count)).bytes());
    const Clock::time_point start = Clock::now();
    grpc::ClientContext context;
    context.set_initial_metadata_corked(true);
    const auto rpc = stub.Fetch(&context);
    rpc->WriteLast(batch, {});
    v1::Results answer;
    const bool is_found = rpc->Read(&answer) && answer.results(0).has_artifact();
    if (!rpc->Finish().ok() || !is_found) return absl::DataLossError("one was missing");
    std::cout << std::chrono::duration<double, std::micro>(Clock::now() - start).count() << '\n';
  }
  return absl::OkStatus();
}

absl::Status call(client::Connection& connection, int count) {
  const v1::ListReleasesRequest request;
  absl::Status status;
  for (int i = 0; i < count && status.ok(); ++i)
    status = connection.ask<v1::Release>(request).status();
  return status;
}

absl::Status publish(client::Connection& connection, const std::string& name, int first, int end) {
  std::vector<v1::PublishRequest> pieces((end - first + kBatch - 1) / kBatch);
  pieces.front().set_release(name);
  *pieces.front().add_targets() = settings().target();
  for (int number = first; number < end; ++number) {
    v1::Shader& shader = *pieces[(number - first) / kBatch].add_shaders();
    shader.set_label(module_of(number));
    shader.set_module_sha256(Digest::of(module_of(number)).bytes());
  }
  const auto publication = connection.ask_in_pieces<v1::Publication>(pieces);
  if (!publication.ok() || publication->has_release()) return publication.status();
  return absl::InternalError(publication->failures(0).shader().message());
}

absl::Status run(const std::vector<std::string>& words) {
  const auto is = [&](const char* action, size_t operands) {
    return words.size() == operands + 1 && words[0] == action;
  };
  const auto number = [&](size_t position) { return std::stoi(words[position]); };
  const auto connect = [&] { return client::Connection::open(words[1]).value(); };
  if (is("fill", 3)) return fill_store(words[1], words[2], number(3));
  if (is("fetch", 2)) return fetch(*connect(), number(2));
  if (is("wait", 3)) return time_calls(words[1], number(2), number(3));
  if (is("call", 2)) return call(*connect(), number(2));
  if (is("publish", 4)) return publish(*connect(), words[2], number(3), number(4));
  return absl::InvalidArgumentError("time_fetch.cc gives the usage");
}

}  // namespace
}  // namespace kiln

int main(int argc, char** argv) {
  const absl::Status status = kiln::run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
