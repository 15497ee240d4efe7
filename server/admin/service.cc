// kiln.v1.Admin, on gRPC, and the collection that keeps the store to its size.

#include <kiln/v1/admin.grpc.pb.h>
#include <spdlog/spdlog.h>

#include <mutex>
#include <thread>

#include "server/admin/backup.h"
#include "server/admin/check.h"
#include "server/admin/removal.h"
#include "server/calls.h"
#include "server/cluster/threads.h"
#include "server/releases/waiting.h"

namespace kiln::server {
namespace {

using Context = grpc::ServerContext;

constexpr std::chrono::seconds kSizeCheckInterval(1);
constexpr int kChecksBetweenSaves = 600;

// The store's size, and which titles are damaged, tell of other titles.
void keep_to_own_titles(const Caller& caller, v1::Removal& removal) {
  if (caller.has_all_titles()) return;
  removal.clear_bytes_before();
  removal.clear_bytes_after();
  auto& damaged = *removal.mutable_damaged_titles();
  const auto is_foreign = [&](const std::string& name) {
    return !caller.has(only(cache::Title::parse(name).value()));
  };
  damaged.erase(std::remove_if(damaged.begin(), damaged.end(), is_foreign), damaged.end());
}

class AdminService final : public v1::Admin::Service {
 public:
  AdminService(const Parts& parts, uint64_t max_bytes) : parts_(parts), max_bytes_(max_bytes) {}

  grpc::Status Collect(Context* context, const v1::CollectRequest* request,
                       v1::Removal* removal) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      if (!request->has_budget()) return absl::InvalidArgumentError("the request has no budget");
      const auto turn = call.wait_for(turn_);
      return respond(collect(parts_.store, request->budget()), *removal);
    });
  }

  grpc::Status Purge(Context* context, const v1::PurgeRequest* request,
                     v1::Removal* removal) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      const auto turn = call.wait_for(turn_);
      absl::Status status = respond(purge(parts_.store, *request), *removal);
      keep_to_own_titles(call.caller(), *removal);
      return status;
    });
  }

  grpc::Status Check(Context* context, const v1::CheckRequest* request,
                     v1::Findings* findings) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      const auto turn = call.wait_for(turn_);
      return respond(check_store(parts_.store, *request), *findings);
    });
  }

  grpc::Status Backup(Context* context, const v1::BackupRequest* request,
                      grpc::ServerWriter<v1::BackupPiece>* writer) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      // Nothing ends a write to a socket that is full, and it must not keep the turn.
      std::future<absl::Status> sent;
      const auto send = [&](const v1::BackupPiece& piece) {
        sent = std::async(std::launch::async, sender_to(call, *writer), piece);
        const absl::Status ready = wait_for(sent, [&] { return call.is_cancelled(); });
        return ready.ok() ? sent.get() : ready;
      };
      const auto turn = call.wait_for(turn_);
      return write_backup(parts_.store, secrets(), send);
    });
  }

  grpc::Status Restore(Context* context, grpc::ServerReader<v1::RestoreRequest>* reader,
                       v1::Restoration* restoration) override {
    return parts_.calls.run(context, [&](Call& call) {
      const auto turn = call.wait_for(turn_);
      const auto read = [&](v1::RestoreRequest& piece) { return call.read(*reader, piece); };
      return respond(restore_backup(parts_.store, secrets(), read), *restoration);
    });
  }

 private:
  Secrets secrets() const { return {parts_.keys, parts_.guard.tokens()}; }

  void keep_to_size(const std::stop_token& stop) {
    uint64_t threshold = max_bytes_;
    for (int checks = 1; pause_for(kSizeCheckInterval, stop); ++checks) {
      const std::unique_lock lock(turn_, std::try_to_lock);
      if (!lock) continue;
      if (checks % kChecksBetweenSaves == 0) parts_.store.uses().save().IgnoreError();
      const uint64_t before = parts_.store.database().disk_bytes();
      if (before <= max_bytes_) threshold = max_bytes_;
      if (before <= threshold) continue;

      const absl::StatusOr<v1::Removal> removal =
          collect_own(parts_.store, max_bytes_ - max_bytes_ / 10);
      const uint64_t after = parts_.store.database().disk_bytes();
      // If releases fill it, trying again is worth while only once it has grown.
      threshold = after <= max_bytes_ ? max_bytes_ : after + after / 10;
      if (!removal.ok())
        spdlog::warn("cannot collect: {}", std::string(removal.status().message()));
      spdlog::log(after <= max_bytes_ ? spdlog::level::info : spdlog::level::warn,
                  "collected the store from {} to {} bytes; --max-size is {}", before, after,
                  max_bytes_);
    }
  }

  const Parts parts_;
  const uint64_t max_bytes_;
  std::mutex turn_;
  std::jthread keeper_{[this](const std::stop_token& stop) { keep_to_size(stop); }};
};

}  // namespace

std::unique_ptr<grpc::Service> make_admin_service(const Parts& parts, uint64_t max_bytes) {
  return std::make_unique<AdminService>(parts, max_bytes);
}

}  // namespace kiln::server
