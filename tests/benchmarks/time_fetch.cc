// The store's side of scripts/benchmark_fleet.py and benchmark_access.py.
//
//   time_fetch fill STORE FILES COUNT < LIST   stores COUNT modules with a mali-g610 result each,
//                                              and writes each binary to FILES/N/M too
//   time_fetch fetch SERVER COUNT              fetches them all by key, in a random order
//   time_fetch call SERVER COUNT               makes COUNT small calls, one after another
//   time_fetch publish SERVER COUNT            makes the release "all" of them
//
// The binaries are the listed files in turn, each with a number after it so that no two are equal.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <numeric>
#include <random>

#include "cache/file.h"
#include "cache/identity.h"
#include "cache/key.h"
#include "cache/store.h"
#include "client/connection.h"

namespace kiln {
namespace {

using cache::Digest;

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

void print_rate(int count, std::chrono::steady_clock::time_point start) {
  std::cout << count /
                   std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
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
  const auto start = std::chrono::steady_clock::now();
  absl::Status status = connection.exchange(
      client::Method::kFetch,
      [&](client::Connection::Send send) { std::ranges::for_each(batches, send); },
      [&](const v1::Result& result) { fetched += !result.artifact().binary().content().empty(); });
  print_rate(count, start);
  return !status.ok() || fetched == count ? status : absl::DataLossError("some were missing");
}

absl::Status call(client::Connection& connection, int count) {
  const v1::ListReleasesRequest request;
  absl::Status status;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count && status.ok(); ++i)
    status = connection.ask<v1::Release>(request).status();
  print_rate(count, start);
  return status;
}

absl::Status publish(client::Connection& connection, int count) {
  std::vector<v1::PublishRequest> pieces((count + kBatch - 1) / kBatch);
  pieces.front().set_release("all");
  *pieces.front().add_targets() = settings().target();
  for (int number = 0; number < count; ++number) {
    v1::Shader& shader = *pieces[number / kBatch].add_shaders();
    shader.set_label(module_of(number));
    shader.set_module_sha256(Digest::of(module_of(number)).bytes());
  }
  return connection.ask_in_pieces<v1::Publication>(pieces).status();
}

absl::Status run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 4 && arguments[0] == "fill") {
    return fill_store(arguments[1], arguments[2], std::stoi(arguments[3]));
  }
  if (arguments.size() != 3) return absl::InvalidArgumentError("time_fetch.cc gives the usage");
  const auto connection = client::Connection::open(arguments[1]).value();
  const auto action = arguments[0] == "fetch" ? fetch : arguments[0] == "call" ? call : publish;
  return action(*connection, std::stoi(arguments[2]));
}

}  // namespace
}  // namespace kiln

int main(int argc, char** argv) {
  const absl::Status status = kiln::run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
