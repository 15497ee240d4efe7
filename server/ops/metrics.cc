#include "server/ops/metrics.h"

#include <absl/strings/ascii.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <set>

#include "proto/protocol.h"
#include "server/ops/activity.h"

namespace kiln::ops {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

constexpr std::array kCompileOutcomes = {v1::OUTCOME_COMPILED, v1::OUTCOME_UNSUPPORTED,
                                         v1::OUTCOME_INVALID, v1::OUTCOME_LIMIT, v1::OUTCOME_ERROR};

// Lets the first few values through, and gives one stand-in for all the rest.
template <typename Value>
class LabelLimit {
 public:
  LabelLimit(size_t limit, Value other) : limit_(limit), other_(std::move(other)) {}

  const Value& admit(const Value& value) {
    const std::lock_guard lock(mutex_);
    if (admitted_.size() < limit_) return *admitted_.insert(value).first;
    const auto found = admitted_.find(value);
    return found == admitted_.end() ? other_ : *found;
  }

 private:
  const size_t limit_;
  const Value other_;
  std::mutex mutex_;
  std::set<Value> admitted_;
};

void observe(Family<Histogram>& family, const prometheus::Labels& labels, Duration duration) {
  static const Histogram::BucketBoundaries kSeconds = {
      0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300};
  family.Add(labels, kSeconds).Observe(std::chrono::duration<double>(duration).count());
}

}  // namespace

struct Metrics::Families {
  template <typename Metric>
  Family<Metric>& add(prometheus::detail::Builder<Metric> builder, const std::string& name,
                      const std::string& help) {
    return builder.Name("kiln_" + name).Help(help).Register(registry);
  }
  Family<Counter>& counters(const std::string& name, const std::string& help) {
    return add(prometheus::BuildCounter(), name, help);
  }
  Family<Histogram>& histograms(const std::string& name, const std::string& help) {
    return add(prometheus::BuildHistogram(), name, help);
  }
  Family<Gauge>& gauges(const std::string& name, const std::string& help) {
    return add(prometheus::BuildGauge(), name, help);
  }
  Gauge& gauge(const std::string& name, const std::string& help) {
    return gauges(name, help).Add({});
  }

  const std::string& label(const cache::Title& title) { return titles.admit(title.name()); }

  prometheus::Registry registry;
  LabelLimit<std::string> titles{kMaxTitles, std::string(kOtherLabel)};
  LabelLimit<TargetName> targets{kMaxTargets, {std::string(kOtherLabel), std::string(kOtherLabel)}};

  Family<Counter>& calls = counters("calls_total", "gRPC calls that have ended.");
  Family<Histogram>& call_times =
      histograms("call_duration_seconds", "How long a gRPC call took, with all of its stream.");
  Family<Counter>& results = counters("results_total", "Results that clients were given.");
  Family<Counter>& compiles =
      counters("compiles_total", "Compiles and replays of this front end's jobs.");
  Family<Histogram>& compile_times =
      histograms("compile_duration_seconds", "How long a compile took.");
  Family<Histogram>& waits =
      histograms("queue_wait_seconds", "How long a job waited for a worker.");
  Family<Counter>& lookups = counters("device_lookups_total", "Lookups that devices reported.");
  Family<Counter>& misses = counters("device_misses_total", "Devices' misses, by their reason.");
  Family<Gauge>& devices =
      gauges("devices", "Devices that follow a channel, by whether they hold its release.");

  Gauge& queued = gauge("queue_jobs", "Jobs that wait for a worker.");
  Gauge& running = gauge("workers_busy", "Workers that have a job.");
  Gauge& workers = gauge("workers", "Workers, busy or not.");
  Gauge& store = gauge("store_bytes", "The size of the store's files.");
  Gauge& store_limit = gauge("store_limit_bytes", "The size past which the store is collected.");
  Gauge& disk_free = gauge("disk_free_bytes", "The room left on the store's file system.");
  Gauge& ready = gauge("ready", "1 if the daemon can take work, as /readyz says.");

  // The labels that `devices` has. Only `set_devices` uses them.
  std::set<std::string> titles_with_devices;
};

Metrics::Metrics(const std::string& version, const std::string& compiler)
    : families_(std::make_unique<Families>()) {
  families_->gauges("build_info", "The version of Kiln, and its compiler's identity.")
      .Add({{"version", version}, {"compiler", compiler}})
      .Set(1);
  families_->gauge("start_time_seconds", "When the daemon started, since 1970.").SetToCurrentTime();
  // A counter that first appears at 1 has not risen, so an alert would miss the first crash.
  for (const v1::Outcome outcome : kCompileOutcomes) {
    families_->compiles.Add({{"outcome", protocol::name_of(outcome)}});
  }
}

Metrics::~Metrics() = default;

void Metrics::count_call(std::string_view method, absl::StatusCode code, Duration took) {
  const std::string name(method);
  const std::string code_name = absl::AsciiStrToLower(absl::StatusCodeToString(code));
  families_->calls.Add({{"method", name}, {"code", code_name}}).Increment();
  observe(families_->call_times, {{"method", name}}, took);
}

void Metrics::count_results(const cache::Title& title, const TargetName& target,
                            v1::Outcome outcome, uint64_t count) {
  families_->results
      .Add({{"title", families_->label(title)},
            {"target", families_->targets.admit(target).target},
            {"outcome", protocol::name_of(outcome)}})
      .Increment(static_cast<double>(count));
}

void Metrics::count_wait(Duration waited) { observe(families_->waits, {}, waited); }

void Metrics::count_compile(const TargetName& target, v1::Outcome outcome, Duration took) {
  families_->compiles.Add({{"outcome", protocol::name_of(outcome)}}).Increment();
  observe(families_->compile_times, {{"target", families_->targets.admit(target).target}}, took);
}

void Metrics::count_lookups(const cache::Title& title, const TargetName& target, uint64_t hits,
                            uint64_t misses) {
  const TargetName& admitted = families_->targets.admit(target);
  for (const auto& [result, count] : {std::pair("hit", hits), std::pair("miss", misses)}) {
    families_->lookups
        .Add({{"title", families_->label(title)},
              {"target", admitted.target},
              {"driver", admitted.driver},
              {"result", result}})
        .Increment(static_cast<double>(count));
  }
}

void Metrics::count_misses(const cache::Title& title, const std::string& reason, uint64_t count) {
  families_->misses.Add({{"title", families_->label(title)}, {"reason", reason}})
      .Increment(static_cast<double>(count));
}

void Metrics::set_gauges(const Gauges& gauges) {
  const auto set = [](Gauge& gauge, uint64_t value) { gauge.Set(static_cast<double>(value)); };
  set(families_->queued, gauges.queued);
  set(families_->running, gauges.running);
  set(families_->workers, gauges.workers);
  set(families_->store, gauges.store_bytes);
  set(families_->store_limit, gauges.store_limit_bytes);
  set(families_->disk_free, gauges.disk_free_bytes);
}

void Metrics::set_ready(bool is_ready) { families_->ready.Set(is_ready ? 1 : 0); }

void Metrics::set_devices(const std::map<cache::Title, Following>& devices) {
  std::map<std::string, Following> by_label;
  for (const std::string& label : families_->titles_with_devices) by_label[label] = {};
  for (const auto& [title, following] : devices) by_label[families_->label(title)].add(following);
  for (const auto& [label, following] : by_label) {
    families_->titles_with_devices.insert(label);
    for (const auto& [state, count] :
         {std::pair("current", following.current), std::pair("behind", following.behind)}) {
      families_->devices.Add({{"title", label}, {"state", state}}).Set(static_cast<double>(count));
    }
  }
}

std::string Metrics::write() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace kiln::ops
