#include "server/cluster/backing.h"

#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "cache/identity.h"
#include "server/cluster/cluster_rows.h"
#include "server/cluster/nats_ledger.h"
#include "server/cluster/nats_queue.h"
#include "server/cluster/objects.h"
#include "server/cluster/threads.h"
#include "server/releases/catalogue.h"

namespace kiln::server {
namespace {

using Role = ClusterOptions::Role;

constexpr std::chrono::seconds kWatchInterval(1);
constexpr size_t kBuildDigits = 16;
constexpr size_t kMaxNameBytes = 32;

absl::Status check_options(const ClusterOptions& options) {
  if (options.nats_servers.empty() != options.bucket.empty()) {
    return absl::InvalidArgumentError("a cluster needs both --nats and --bucket");
  }
  if (options.bucket.empty() && options.role != Role::kBoth) {
    return absl::InvalidArgumentError("--role needs --nats and --bucket");
  }
  const auto is_allowed = [](char letter) { return absl::ascii_isalnum(letter) || letter == '-'; };
  if (options.name.empty() || options.name.size() > kMaxNameBytes ||
      !std::ranges::all_of(options.name, is_allowed)) {
    return absl::InvalidArgumentError("--cluster-name must be 1 to 32 letters, digits or hyphens");
  }
  return absl::OkStatus();
}

// It starts with a new key if the old ones are lost, as only a daemon that runs can restore them.
absl::StatusOr<std::unique_ptr<KeyRing>> open_own_keys(const cache::Store& store,
                                                       const std::filesystem::path& data_dir) {
  const std::filesystem::path path = data_dir / "signing-keys";
  if (std::error_code error;
      !std::filesystem::exists(path, error) && !error && has_any_release(store).value_or(false)) {
    spdlog::error(
        "{} is missing, so devices will not trust this store's releases; put the file back and "
        "restart, or run `kiln restore --replace-keys`",
        path.string());
  }
  return KeyRing::open(path);
}

}  // namespace

struct Backing::Cluster {
  absl::Status join(cache::Store& store, const ClusterOptions& options);
  void watch();

  std::unique_ptr<cache::s3::Bucket> bucket;
  std::unique_ptr<Nats> nats;
  // Null on a worker node.
  std::unique_ptr<Ledger> ledger;
  std::optional<Copies> copies;
  std::optional<ClusterRows> rows;
  std::unique_ptr<JobQueue> queue;

  std::mutex mutex;
  absl::Status health;
  std::jthread watcher;
  std::jthread refresher;
};

absl::Status Backing::Cluster::join(cache::Store& store, const ClusterOptions& options) {
  auto connected = Nats::connect(options);
  if (!connected.ok()) return connected.status();
  nats = *std::move(connected);
  if (options.role != Role::kWorker) {
    auto opened = open_nats_ledger(*nats, options.name);
    if (!opened.ok()) return opened.status();
    ledger = *std::move(opened);
  }
  copies.emplace(store, *bucket);
  store.share(
      rows.emplace(ClusterRows::Parts{store, *bucket, *copies, ledger.get(), options.lease}));
  if (absl::Status status = rows->check_identity(); !status.ok()) return status;

  auto opened = open_nats_queue(*nats, *bucket, options,
                                cache::compiler_identity().hex().substr(0, kBuildDigits));
  if (!opened.ok()) return opened.status();
  queue = *std::move(opened);
  watcher = repeat(kWatchInterval, [this] { watch(); });
  refresher = repeat(kWatchInterval, [this] { copies->refresh().IgnoreError(); });
  // It may have been away while something was purged. A damaged cache is for fsck to mend.
  const absl::Status status = copies->refresh();
  return absl::IsDataLoss(status) ? absl::OkStatus() : status;
}

void Backing::Cluster::watch() {
  absl::Status status = nats->check();
  if (status.ok()) status = bucket->get(kIdentityKey).outage();
  const std::lock_guard lock(mutex);
  if (status.ok() && !health.ok()) spdlog::info("NATS and the bucket answer again");
  if (!status.ok() && health.ok()) spdlog::error("{}", std::string(status.message()));
  health = std::move(status);
}

Backing::Backing() = default;

Backing::~Backing() {
  if (!cluster_) return;
  if (store_) store_->database().interrupt();
  if (cluster_->nats) cluster_->nats->interrupt();
}

absl::StatusOr<std::unique_ptr<Backing>> Backing::open(const std::filesystem::path& data_dir,
                                                       const ClusterOptions& options) {
  if (absl::Status status = check_options(options); !status.ok()) return status;
  std::unique_ptr<Backing> backing(new Backing());
  std::unique_ptr<Cluster>& cluster = backing->cluster_;
  if (!options.bucket.empty()) {
    auto bucket = cache::s3::Bucket::open(
        {options.bucket, options.s3_region, options.s3_credentials, options.s3_authorities});
    if (!bucket.ok()) return bucket.status();
    cluster = std::make_unique<Cluster>();
    cluster->bucket = *std::move(bucket);
  }

  // A cache drops what the bucket lacks, so it must never be the store of one machine.
  auto store = cache::Store::open(data_dir / (cluster ? "cache" : "store"));
  if (!store.ok()) return store.status();
  backing->store_ = *std::move(store);
  backing->own_ledger_ = make_local_ledger(*backing->store_);
  if (absl::Status status = cluster ? cluster->join(*backing->store_, options) : absl::OkStatus();
      !status.ok()) {
    return status;
  }

  // After the store, whose lock keeps a second daemon from making keys too.
  auto keys = cluster && cluster->ledger ? KeyRing::open(*cluster->ledger)
                                         : open_own_keys(*backing->store_, data_dir);
  if (!keys.ok()) return keys.status();
  backing->keys_ = *std::move(keys);
  return backing;
}

Ledger& Backing::ledger() const {
  return cluster_ && cluster_->ledger ? *cluster_->ledger : *own_ledger_;
}

JobQueue* Backing::queue() const { return cluster_ ? cluster_->queue.get() : nullptr; }

absl::Status Backing::check() const {
  if (!cluster_) return absl::OkStatus();
  const std::lock_guard lock(cluster_->mutex);
  return cluster_->health;
}

}  // namespace kiln::server
