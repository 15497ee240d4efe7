#include "server/fetch_ahead.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace kiln::server {
namespace {

// A usual slice fits a core's cache. Together they bound what one call holds, at 32 MiB.
constexpr int kItemsInSlice = 128;
constexpr uint64_t kMaxBytesAhead = uint64_t{64} << 10;
constexpr uint32_t kMaxThreads = 4;
constexpr size_t kMaxResultsAhead = 65536;

std::vector<Results> fetch_slice(const cache::Store& store, const BatchHeader& batch,
                                 const v1::Batch& message, int first) {
  std::vector<Results> slice;
  slice.reserve(kItemsInSlice);
  for (int i = first; i < std::min(first + kItemsInSlice, message.items_size()); ++i) {
    v1::Result& result =
        slice.emplace_back(look_up_key(store, batch, message.items(i).key())).front();
    if (!batch.want_binary || !result.has_artifact()) continue;
    v1::Blob& binary = *result.mutable_artifact()->mutable_binary();
    if (binary.size() <= kMaxBytesAhead)
      binary.set_content(store.serve_blob(binary.sha256()).value_or(""));
  }
  return slice;
}

}  // namespace

void prefetch(const cache::Store& store, const BatchHeader& batch, const v1::Batch& message) {
  if (store.shared() == nullptr) return;
  std::vector<std::string> modules;
  std::vector<std::string> artifacts;
  const auto want = [&](std::vector<std::string>& rows, cache::Table table, const std::string& id) {
    if (id.size() == cache::Digest::kSize) rows.push_back(row_name(table, batch.title, id));
  };
  for (const v1::Item& item : message.items()) {
    want(modules, cache::Table::kModules, item.module_sha256());
    want(artifacts, cache::Table::kArtifacts, item.key());
  }
  store.prefetch(modules);

  Request request{.batch = std::make_shared<const BatchHeader>(batch)};
  for (const v1::Item& item : message.items()) {
    const std::string row = row_name(cache::Table::kModules, batch.title, item.module_sha256());
    if (batch.settings.empty() || !store.has_copy(row)) continue;
    const auto record = store.read_record<internal::ModuleRecord>(row);
    if (!record || !is_current(*record)) continue;
    request.selection = item.selection();
    for (const v1::Result& result : plan_results(request, *record)) {
      want(artifacts, cache::Table::kArtifacts, result.key());
    }
    // One item may have very many results.
    if (artifacts.size() >= kMaxResultsAhead) break;
  }
  store.prefetch(artifacts);

  std::vector<std::string> blobs;
  for (const std::string& row : artifacts) {
    const auto artifact = store.has_copy(row) ? store.read_record<v1::Artifact>(row) : std::nullopt;
    if (!artifact) continue;
    blobs.push_back(cache::blob_name(artifact->binary().sha256()));
    blobs.push_back(cache::blob_name(artifact->ir().sha256()));
  }
  store.prefetch(blobs);
}

bool suits_fetch_ahead(const v1::Batch& message) {
  const auto is_key = [](const v1::Item& item) { return item.has_key() && !item.partial(); };
  return message.items_size() > kItemsInSlice && std::ranges::all_of(message.items(), is_key);
}

// Each slice is written and freed by the thread that made it. Handing it to another would cost more
// than the lookups, in cache misses and in malloc's slow paths.
void fetch_ahead(const cache::Store& store, const BatchHeader& batch, const v1::Batch& message,
                 absl::FunctionRef<void(int, std::vector<Results>)> reply) {
  std::atomic<int> next = 0;
  std::mutex mutex;
  std::condition_variable moved_on;
  int replied = 0;
  const auto take_slices = [&]() noexcept {
    for (int first = 0; (first = next.fetch_add(kItemsInSlice)) < message.items_size();) {
      std::vector<Results> slice = fetch_slice(store, batch, message, first);
      std::unique_lock lock(mutex);
      moved_on.wait(lock, [&] { return replied == first; });
      reply(first, std::move(slice));
      replied += kItemsInSlice;
      moved_on.notify_all();
    }
  };
  static const uint32_t threads = std::clamp(std::thread::hardware_concurrency(), 2U, kMaxThreads);
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < threads) helpers.emplace_back(take_slices);
  take_slices();
}

}  // namespace kiln::server
