#include "client/mesa/pipelines.h"

#include "cache/file.h"
#include "client/pieces.h"
#include "vulkan/split.h"

namespace kiln::client {
namespace {

namespace fs = std::filesystem;
using cache::Digest;

// They make about one piece.
constexpr size_t kDigestsInOffer = 30'000;

// `labels` has those of the parts that were named.
void add_capture(const std::set<fs::path>& parts, const std::map<fs::path, std::string>& labels,
                 std::set<Digest>& seen, Pipelines& pipelines) {
  absl::StatusOr<vulkan::Splitter> opened =
      vulkan::Splitter::open(std::vector(parts.begin(), parts.end()));
  if (!opened.ok()) {
    pipelines.skipped.push_back(cache::about(labels.begin()->second, opened.status()));
    return;
  }
  const auto splitter = std::make_shared<vulkan::Splitter>(*std::move(opened));
  splitter->for_each([&](vulkan::CapturedPipeline captured) {
    const auto file = labels.find(captured.file);
    if (file == labels.end()) return;
    const std::string label = as_label(file->second + "#" + captured.name);
    if (!captured.pipeline.ok()) {
      pipelines.skipped.push_back(cache::about(label, captured.pipeline.status()));
      return;
    }
    Pipelines::One one{.id = Digest::of(captured.pipeline->description),
                       .modules = std::move(captured.pipeline->modules)};
    if (!seen.insert(one.id).second) return;
    one.message.set_label(label);
    one.message.set_description(std::move(captured.pipeline->description));
    for (const Digest& module : one.modules)
      pipelines.modules.try_emplace(module,
                                    [splitter, module] { return splitter->module(module); });
    pipelines.list.push_back(std::move(one));
  });
}

enum class Offered : uint8_t { kModules, kPipelines };

// The positions of those that the daemon wants.
absl::StatusOr<std::vector<size_t>> offer(Connection& connection, const v1::OfferRequest& header,
                                          Offered kind, std::span<const Digest> digests) {
  std::vector<size_t> positions;
  for (size_t first = 0; first < digests.size(); first += kDigestsInOffer) {
    const auto some = digests.subspan(first, std::min(kDigestsInOffer, digests.size() - first));
    v1::OfferRequest request = header;
    auto& list =
        *(kind == Offered::kModules ? request.mutable_modules() : request.mutable_pipelines());
    for (const Digest& digest : some) list.Add(digest.bytes());
    const absl::StatusOr<v1::Wanted> wanted = connection.ask<v1::Wanted>(request);
    if (!wanted.ok()) return wanted.status();
    for (const uint32_t position :
         kind == Offered::kModules ? wanted->modules() : wanted->pipelines()) {
      if (position >= some.size())
        return absl::InternalError("the daemon wants what was not offered");
      positions.push_back(first + position);
    }
  }
  return positions;
}

// Reads one module at a time, as there may be more than memory holds.
class ModulePieces {
 public:
  ModulePieces(v1::UploadRequest header, std::vector<const Modules::value_type*> modules)
      : modules_(std::move(modules)), message_(std::move(header)) {}

  const absl::Status& status() const { return status_; }

  // There is always a first.
  const v1::UploadRequest* next() {
    message_.clear_modules();
    for (size_t bytes = 0; bytes < protocol::kPieceBytes && (!rest_.empty() || read_next());) {
      v1::UploadRequest::Piece& piece = *message_.add_modules();
      piece.set_bytes(std::string(rest_.substr(0, protocol::kPieceBytes)));
      rest_.remove_prefix(piece.bytes().size());
      piece.set_partial(!rest_.empty());
      bytes += piece.ByteSizeLong() + 1;
    }
    return std::exchange(is_first_, false) || !message_.modules().empty() ? &message_ : nullptr;
  }

 private:
  bool read_next() {
    if (!status_.ok() || read_ == modules_.size()) return false;
    const auto& [digest, read] = *modules_[read_++];
    absl::StatusOr<std::string> module = read();
    status_ = module.status();
    if (module.ok() && Digest::of(*module) != digest)
      status_ = absl::AbortedError("a file changed while it was being sent");
    if (status_.ok()) rest_ = module_ = *std::move(module);
    return status_.ok();
  }

  const std::vector<const Modules::value_type*> modules_;
  size_t read_ = 0;
  std::string module_;
  std::string_view rest_;
  v1::UploadRequest message_;
  bool is_first_ = true;
  absl::Status status_;
};

}  // namespace

Pipelines read_pipelines(std::span<const CaptureFile> files) {
  std::map<std::set<fs::path>, std::map<fs::path, std::string>> labels;
  for (const CaptureFile& file : files) labels[file.parts].try_emplace(file.path, file.label);
  Pipelines pipelines;
  std::set<Digest> seen;
  // In the order of the files, so that a release does not depend on where they lie.
  for (const CaptureFile& file : files) {
    if (const auto capture = labels.extract(file.parts))
      add_capture(capture.key(), capture.mapped(), seen, pipelines);
  }
  return pipelines;
}

absl::Status store_modules(Connection& connection, const std::string& title, const Modules& modules,
                           const std::string& release) {
  std::vector<Digest> digests;
  digests.reserve(modules.size());
  for (const auto& [digest, read] : modules) digests.push_back(digest);
  v1::OfferRequest header;
  header.set_title(title);
  const auto positions = offer(connection, header, Offered::kModules, digests);
  if (!positions.ok() || positions->empty()) return positions.status();

  std::vector<const Modules::value_type*> wanted;
  for (const size_t position : *positions) wanted.push_back(&*modules.find(digests[position]));
  v1::UploadRequest first;
  first.set_title(title);
  first.set_release(release);
  ModulePieces pieces(std::move(first), std::move(wanted));
  v1::Uploaded uploaded;
  const absl::Status sent =
      connection.call([&] { return pieces.next(); }, uploaded, absl::OkStatus);
  return pieces.status().ok() ? sent : pieces.status();
}

absl::StatusOr<uint64_t> contribute(Connection& connection, const std::string& title,
                                    const std::string& release, const Pipelines& pipelines) {
  std::vector<Digest> ids;
  ids.reserve(pipelines.list.size());
  for (const Pipelines::One& one : pipelines.list) ids.push_back(one.id);
  v1::OfferRequest header;
  header.set_title(title);
  header.set_release(release);
  const auto positions = offer(connection, header, Offered::kPipelines, ids);
  if (!positions.ok()) return positions.status();
  if (positions->empty()) return 0;

  v1::UploadRequest first;
  first.set_title(title);
  first.set_release(release);
  Pieces<v1::UploadRequest> messages(std::move(first));
  Modules modules;
  for (const size_t position : *positions) {
    const Pipelines::One& one = pipelines.list[position];
    *messages.with_room_for(one.message).add_pipelines() = one.message;
    for (const Digest& module : one.modules) modules.insert(*pipelines.modules.find(module));
  }
  if (absl::Status status = store_modules(connection, title, modules, release); !status.ok())
    return status;
  const auto uploaded = connection.ask_in_pieces<v1::Uploaded>(messages.all());
  if (!uploaded.ok()) return uploaded.status();
  return uploaded->pipelines();
}

}  // namespace kiln::client
