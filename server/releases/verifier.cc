#include "server/releases/verifier.h"

#include <absl/strings/str_replace.h>

#include <deque>
#include <set>

#include "cache/file.h"
#include "proto/protocol.h"
#include "server/releases/catalogue.h"
#include "server/releases/chunks.h"
#include "server/releases/waiting.h"

namespace kiln::server {
namespace {

using cache::Digest;
using internal::Verdict;
using internal::WorkerRequest;

// Enough to keep the workers busy while one check is slow.
constexpr size_t kChecksAhead = 1024;
constexpr size_t kVerdictsInWrite = 256;
constexpr int kFindingsListed = 100;
constexpr size_t kFindingsBytes = protocol::kPieceBytes / 4;
// Of the time limit. The interpreter has had five runs within it before native code has one.
constexpr double kHangShare = 0.1;

// One binary's check. It owns what it needs, as it may outlive the call.
struct Check {
  const cache::Store& store;
  cache::Title title;
  v1::Target target;
  v1::Cost cost;
  std::stop_token cancellation;

  absl::StatusOr<Verdict> operator()(WorkerProcess& worker) const {
    if (cancellation.stop_requested()) return cancelled();
    const cache::Found<std::string> module = read_module();
    absl::StatusOr<WorkerRequest> request = make_request();
    if (!module) return module.failure(damaged_release());
    if (!request.ok()) return request.status();
    request->set_hang_seconds(kHangShare * worker.options().time_limit.count());

    ModuleSession session(worker, *module,
                          target.has_cpu() ? std::optional(title.name()) : std::nullopt);
    const auto is_wanted = [&] { return !cancellation.stop_requested(); };
    // A worker that cannot start must not pass for one that the binary has killed.
    if (!worker.is_running()) {
      absl::Status described = session.ask(WorkerRequest(), is_wanted).status();
      if (absl::IsInternal(described)) return described;
    }
    const absl::StatusOr<internal::WorkerReply> reply = session.ask(*std::move(request), is_wanted);
    Verdict verdict = reply.ok() ? reply->verdict() : verdict_of(reply.status());
    // Wrong code may have written anywhere.
    if (verdict.result() == Verdict::RESULT_MISMATCH && target.has_cpu()) worker.retire();
    verdict.set_binary_sha256(cost.binary_sha256());
    return verdict;
  }

  // A program is not built again.
  cache::Found<std::string> read_module() const {
    const auto digest = Digest::from_bytes(cost.shader().module_sha256(), "module");
    if (!digest.ok()) return std::nullopt;
    const auto record = store.find_module(title, *digest);
    if (!record.outage().ok()) return record.outage();
    if (record && record->has_built_module()) return record->built_module();
    return store.read_blob(digest->view());
  }

  absl::StatusOr<WorkerRequest> make_request() const {
    const auto resolved = cache::ResolvedSettings::resolve(settings_for(cost.shader(), target));
    if (!resolved.ok()) return resolved.status();
    cache::Found<std::string> binary = store.read_blob(cost.binary_sha256());
    if (!binary) return binary.failure(damaged_release());

    WorkerRequest request;
    request.set_action(WorkerRequest::ACTION_VERIFY);
    *request.mutable_selection() = cost.shader().selection();
    request.mutable_selection()->set_entry(cost.entry());
    request.mutable_selection()->set_stage(cost.stage());
    *request.mutable_settings() = resolved->settings();
    request.set_binary(*std::move(binary));
    return request;
  }

  // A worker that died is taken to have been killed by the binary.
  static Verdict verdict_of(const absl::Status& failure) {
    Verdict verdict;
    verdict.set_result(absl::IsInternal(failure) ? Verdict::RESULT_MISMATCH
                                                 : Verdict::RESULT_NOT_VERIFIED);
    verdict.set_detail(absl::StrReplaceAll(failure.message(), {{"the compile", "the check"}}));
    return verdict;
  }
};

class Verifier {
 public:
  explicit Verifier(const VerifyOrder& order) : order_(order) {}
  ~Verifier() { cancellation_.request_stop(); }

  absl::Status verify() {
    absl::Status status =
        for_each_chunk<v1::Costs>(order_.store, order_.build.costs(), [&](const v1::Costs& chunk) {
          for (const v1::Cost& cost : chunk.costs()) {
            // Only those that have a binary have a key.
            const absl::StatusOr<Digest> key = Digest::from_bytes(cost.key(), "key");
            if (key.ok() && seen_.insert(*key).second) start(*key, cost);
            if (absl::Status taken = take_until(kChecksAhead); !taken.ok()) return taken;
          }
          return order_.is_cancelled() ? cancelled() : absl::OkStatus();
        });
    if (status.ok()) status = take_until(0);
    // Also for a call that was cut short, so that the next goes on from here.
    status.Update(save());
    return status;
  }

 private:
  struct Pending {
    Digest key;
    v1::Cost cost;
    std::future<absl::StatusOr<Verdict>> verdict;
  };

  void start(const Digest& key, const v1::Cost& cost) {
    const std::optional<Verdict> stored = order_.store.find_verdict(order_.title, key);
    if (stored && stored->binary_sha256() == cost.binary_sha256()) {
      order_.verification.set_remembered(order_.verification.remembered() + 1);
      return note(cost, *stored);
    }
    const auto task = std::make_shared<std::packaged_task<absl::StatusOr<Verdict>(WorkerProcess&)>>(
        Check{order_.store, order_.title, order_.build.summary().edition().target(), cost,
              cancellation_.get_token()});
    pending_.push_back({key, cost, task->get_future()});
    order_.scheduler.submit_bulk([task](WorkerProcess& worker) { (*task)(worker); });
  }

  absl::Status take_until(size_t left) {
    for (; pending_.size() > left; pending_.pop_front()) {
      if (absl::Status status = take(pending_.front()); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  absl::Status take(Pending& pending) {
    if (absl::Status ready = wait_for(pending.verdict, order_.is_cancelled); !ready.ok())
      return ready;
    const absl::StatusOr<Verdict> verdict = pending.verdict.get();
    if (!verdict.ok()) return cache::about(pending.cost.shader().label(), verdict.status());
    note(pending.cost, *verdict);
    if (verdict->result() != Verdict::RESULT_AGREE &&
        verdict->result() != Verdict::RESULT_NOT_COMPARABLE) {
      return absl::OkStatus();
    }
    update_.add_verdict(order_.title, pending.key, *verdict);
    return ++unsaved_ < kVerdictsInWrite ? absl::OkStatus() : save();
  }

  absl::Status save() {
    if (std::exchange(unsaved_, 0) == 0) return absl::OkStatus();
    const cache::Update update = std::exchange(update_, {});
    return order_.store.publish({&update, 1});
  }

  void note(const v1::Cost& cost, const Verdict& verdict) {
    v1::Verification& all = order_.verification;
    switch (verdict.result()) {
      case Verdict::RESULT_AGREE: return all.set_agreed(all.agreed() + 1);
      case Verdict::RESULT_MISMATCH: return list(*all.mutable_mismatched(), cost, verdict);
      case Verdict::RESULT_NOT_COMPARABLE:
        return list(*all.mutable_not_comparable(), cost, verdict);
      default: return list(*all.mutable_not_verified(), cost, verdict);
    }
  }

  void list(v1::Verification::Findings& findings, const v1::Cost& cost,
            const Verdict& verdict) const {
    findings.set_count(findings.count() + 1);
    if (findings.first_size() >= kFindingsListed || findings.ByteSizeLong() > kFindingsBytes)
      return;
    v1::Verification::Finding& finding = *findings.add_first();
    finding.set_target(order_.build.summary().target());
    finding.set_label(cost.shader().label());
    finding.set_entry(cost.entry());
    finding.set_stage(cost.stage());
    finding.set_detail(verdict.detail());
  }

  const VerifyOrder& order_;
  std::set<Digest> seen_;
  std::deque<Pending> pending_;
  std::stop_source cancellation_;
  cache::Update update_;
  size_t unsaved_ = 0;
};

}  // namespace

absl::Status verify_build(const VerifyOrder& order) { return Verifier(order).verify(); }

}  // namespace kiln::server
