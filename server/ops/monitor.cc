#include "server/ops/monitor.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "server/cluster/threads.h"
#include "server/ops/http_server.h"
#include "server/ops/miss_reasons.h"
#include "server/ops/recorder.h"
#include "server/ops/site.h"

namespace kiln::ops {
namespace {

using namespace std::chrono_literals;

// Runs `chore` at once, and again after each rest. A slow one rests longer, so that it never takes
// more than a fifth of a core.
std::jthread start_chore(Duration rest, std::function<void(const std::stop_token&)> chore) {
  return std::jthread([rest, chore = std::move(chore)](const std::stop_token& stop) {
    constexpr int kRestForWork = 4;
    constexpr Duration kLongestExtraRest = 30s;
    while (!stop.stop_requested()) {
      const auto start = std::chrono::steady_clock::now();
      chore(stop);
      const Duration took = std::chrono::steady_clock::now() - start;
      server::pause_for(std::max(rest, std::min(kRestForWork * took, kLongestExtraRest)), stop);
    }
  });
}

class HttpMonitor final : public Monitor {
 public:
  HttpMonitor(Recorder& recorder, Watched daemon)
      : recorder_(recorder),
        daemon_(std::move(daemon)),
        site_(daemon_, recorder),
        explainer_(recorder, daemon_.catalogue, daemon_.scheduler) {}

  ~HttpMonitor() override { site_.stop(); }

  absl::Status serve(const protocol::Address& address) {
    auto server = HttpServer::start(address, daemon_.guard.options(),
                                    [this](const auto& request) { return site_.answer(request); });
    if (!server.ok()) return server.status();
    server_ = *std::move(server);
    spdlog::info("serving HTTP on {}", server_->url());

    // Each has its own thread, so that an outage that holds one up leaves the others running.
    chores_.push_back(start_chore(1s, [this](const auto&) { sample(); }));
    chores_.push_back(
        start_chore(250ms, [this](const auto& stop) { explainer_.explain_all(stop); }));
    chores_.push_back(start_chore(10s, [this](const auto&) { save(); }));
    chores_.push_back(start_chore(60s, [this](const auto&) { count_devices(); }));
    chores_.push_back(
        start_chore(24h, [this](const auto&) { recorder_.journal().sweep().IgnoreError(); }));
    return absl::OkStatus();
  }

  void begin_draining() override { site_.begin_draining(); }

 private:
  void sample() {
    recorder_.count_answers();
    const Gauges gauges = daemon_.read_gauges();
    recorder_.metrics().set_gauges(gauges);
    recorder_.timeline().sample(gauges, absl::Now());
  }

  void save() {
    site_.check_ready().IgnoreError();
    const absl::Status status = recorder_.journal().save();
    if (!status.ok() && could_save_) {
      spdlog::warn("cannot save the dashboard's counts yet: {}", std::string(status.message()));
    }
    could_save_ = status.ok();
  }

  // In an outage, the last numbers stand.
  void count_devices() {
    const auto activities = recorder_.journal().read_all([](const auto&) { return true; });
    if (!activities.ok()) return;
    std::map<cache::Title, Following> devices;
    for (const auto& [title, activity] : *activities) {
      if (!activity.has_census()) continue;
      const auto channels = daemon_.catalogue.list_channels(title);
      if (!channels.ok()) return;
      for (const auto& [name, following] : Reach::of(activity.census(), *channels).by_channel) {
        devices[title].add(following);
      }
    }
    recorder_.metrics().set_devices(devices);
  }

  Recorder& recorder_;
  const Watched daemon_;
  Site site_;
  MissExplainer explainer_;
  bool could_save_ = true;
  std::unique_ptr<HttpServer> server_;
  std::vector<std::jthread> chores_;
};

}  // namespace

Gauges Watched::read_gauges() const {
  const auto load = scheduler.load();
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(store.database().folder(), error);
  return {.queued = load.queued,
          .running = load.running,
          .workers = load.workers,
          .store_bytes = store.database().disk_bytes(),
          .store_limit_bytes = max_bytes,
          .disk_free_bytes = error ? 0 : disk.available};
}

absl::StatusOr<std::unique_ptr<Monitor>> Monitor::start(const protocol::Address& address,
                                                        Recorder& recorder, Watched daemon) {
  auto monitor = std::make_unique<HttpMonitor>(recorder, std::move(daemon));
  if (absl::Status status = monitor->serve(address); !status.ok()) return status;
  return monitor;
}

}  // namespace kiln::ops
