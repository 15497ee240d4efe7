// Times libkiln through its C API, for scripts/benchmark.py.
//
//   time_library grow PACK OUT ARTIFACTS   Copies a pack, with made-up shaders until it has that
//                                          many, and prints the key that signed the copy.
//   time_library hit TARGET KEY PACK       For each module whose path is on standard input, prints
//                                          the microseconds of its first lookup in this process.
//   time_library open TARGET KEY PACK      Prints the median microseconds to open a cache.

#include <kiln.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include "cache/pack/pack_writer.h"

namespace {

using kiln::cache::Digest;
using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

void check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <typename Value>
Value checked(absl::StatusOr<Value> value) {
  check(value.status());
  return *std::move(value);
}

// A shader has two rows: its record, and its binary.
std::string made_up_blob(const Digest& id, size_t size) {
  std::string blob = id.bytes();
  blob.resize(size, '.');
  return blob;
}

void grow(const std::string& path, const std::string& out, size_t artifacts) {
  constexpr std::array<uint32_t, 2> kBlobBytes = {48, 1024};
  const auto seed = checked(kiln::cache::PackFile::map(path));
  kiln::cache::Rows rows(seed.rows().begin(), seed.rows().end());
  while (rows.size() < 2 * artifacts) {
    const Digest id = Digest::of(std::to_string(rows.size()));
    const uint32_t size = kBlobBytes[rows.size() % 2];
    rows.push_back({id, Digest::of(made_up_blob(id, size)), size});
  }
  kiln::v1::Edition edition = seed.edition();
  kiln::cache::seal_index(rows, edition);
  const std::array keys = {kiln::cache::SigningKey::generate()};
  auto draft =
      checked(kiln::cache::PackDraft::begin(out + ".draft", sign(edition, keys), edition, rows));
  const kiln::cache::RowsByBlob real(seed.rows());
  for (const uint32_t position : draft.holes()) {
    const kiln::cache::Row& row = rows[position];
    const std::optional<uint32_t> found = real.find(row.blob);
    check(draft.fill(position,
                     found ? seed.read_blob(*found, row).value() : made_up_blob(row.id, row.size)));
  }
  check(draft.finish(out));
  std::cout << keys.front().public_key().hex() << '\n';
}

kiln_cache* open_cache(const kiln_config& config) {
  kiln_cache* cache = nullptr;
  if (kiln_open(&config, &cache) != KILN_OK) throw std::runtime_error(kiln_message());
  return cache;
}

void time_hits(const kiln_config& config) {
  kiln_cache* const cache = open_cache(config);
  for (std::string path; std::getline(std::cin, path);) {
    const std::string module = checked(kiln::cache::read_file(path));
    const kiln_request request{
        .size = sizeof request, .spirv = module.data(), .spirv_size = module.size()};
    const kiln_binary* binary = nullptr;
    const Clock::time_point start = Clock::now();
    const kiln_status status = kiln_find(cache, &request, &binary);
    kiln_free_binary(binary);
    const Microseconds time = Clock::now() - start;
    if (status == KILN_OK) std::cout << path << '\t' << time.count() << '\n';
  }
  kiln_close(cache);
}

void time_opening(const kiln_config& config) {
  std::array<Microseconds, 101> times;
  for (Microseconds& time : times) {
    const Clock::time_point start = Clock::now();
    kiln_cache* const cache = open_cache(config);
    time = Clock::now() - start;
    kiln_close(cache);
  }
  std::ranges::sort(times);
  std::cout << times[times.size() / 2].count() << '\n';
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string action = count == 5 ? arguments[1] : "";
  if (action == "grow") {
    grow(arguments[2], arguments[3], std::stoul(arguments[4]));
    return 0;
  }
  if (action != "hit" && action != "open") throw std::runtime_error("see the top of its source");
  const kiln_config config{.size = sizeof config,
                           .target = arguments[2],
                           .packs = &arguments[4],
                           .pack_count = 1,
                           .trusted_keys = arguments[3],
                           .server = ""};
  (action == "hit" ? time_hits : time_opening)(config);
  return 0;
} catch (const std::exception& fault) {
  std::cerr << "time_library: " << fault.what() << '\n';
  return 1;
}
