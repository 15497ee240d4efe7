// `kiln sync`, once or as an agent, and `kiln export`.

#include <absl/random/random.h>
#include <absl/strings/str_cat.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "client/cli/fleet_commands.h"
#include "client/cli/print.h"
#include "client/cli/table.h"
#include "client/device/usage_file.h"
#include "client/mesa/captures.h"
#include "client/mesa/databases.h"
#include "client/mesa/profiles.h"
#include "client/mesa/targets.h"
#include "mesa/profile.h"
#include "proto/usage_tally.h"

namespace kiln::cli {
namespace {

using device::Subscription;

// One target of a sync.
struct Wanted {
  std::string name;
  Subscription subscription;
  std::optional<v1::DriverProfile> profile;
};

struct Plan {
  std::vector<Wanted> wanted;
  // If `mesa` was named: all the machine's drivers, and why there are none.
  std::vector<v1::DriverProfile> own_drivers;
  absl::Status own_problem;
  std::vector<std::string> passed_over;
};

// Most machines with a GPU have lavapipe too, and no game uses it there.
void add_own_drivers(const Subscription& pattern, Plan& plan) {
  const absl::StatusOr<mesa::Description> machine = describe_machine();
  plan.own_problem = machine.status();
  if (!machine.ok()) return;
  plan.passed_over = machine->passed_over;
  plan.own_drivers = machine->profiles;
  for (const v1::DriverProfile& profile : machine->profiles) {
    if (profile.driver() == v1::DriverProfile::DRIVER_LAVAPIPE &&
        &profile != machine->profiles.data())
      continue;
    plan.wanted.emplace_back(Wanted{mesa::summary(profile), pattern, profile}).subscription.target =
        client::target_of(profile);
  }
}

absl::StatusOr<Plan> make_plan(const DaemonFlags& daemon, const EditionFlags& flags) {
  const absl::StatusOr<cache::Title> title = cache::Title::parse(daemon.title);
  if (!title.ok()) return title.status();
  Plan plan;
  for (const std::string& name : flags.targets) {
    if (name == kMesaTarget) {
      add_own_drivers({*title, flags.channel, flags.release}, plan);
      continue;
    }
    const absl::StatusOr<FoundTarget> found = find_edition_target(name);
    if (!found.ok()) return found.status();
    plan.wanted.push_back(
        {name, {*title, flags.channel, flags.release, found->target}, found->profile});
  }
  return plan;
}

v1::PrepareRequest preparation_of(const Subscription& subscription) {
  v1::PrepareRequest request;
  request.set_title(subscription.title.name());
  subscription.release.empty() ? request.set_channel(subscription.channel)
                               : request.set_release(subscription.release);
  return request;
}

void print_synced(const std::string& target, const device::Synced& synced, const ListFlags& flags) {
  const device::Transfer& transfer = synced.transfer;
  if (flags.json) {
    print_json_lines({{{"title", synced.edition.title()},
                       {"target", target},
                       {"release", synced.edition.release()},
                       {"changed", synced.has_changed},
                       {"transferred_bytes", transfer.bytes},
                       {"downloaded_blobs", transfer.downloaded_blobs},
                       {"reused_blobs", transfer.reused_blobs}}});
    return;
  }
  const std::string outcome =
      synced.has_changed
          ? absl::StrCat(": ", transfer.downloaded_blobs, " blobs downloaded in ",
                         to_text(ByteCount{transfer.bytes}), ", ", transfer.reused_blobs, " reused")
          : " is up to date";
  std::cout << printable(absl::StrCat(synced.edition.release(), " for ", target, outcome, "\n"));
}

class Agent {
 public:
  Agent(const DaemonFlags& daemon, const SyncFlags& flags, device::Folder folder)
      : daemon_(daemon),
        flags_(flags),
        folder_(std::move(folder)),
        rules_{.budget = flags.device.budget} {}

  absl::StatusOr<Exit> sync_once(const Plan& plan) {
    Exit exit = Exit::kSuccess;
    const auto fail = [&](const std::string& subject, const absl::Status& status) {
      if (status.ok()) return;
      print_error(cache::about(subject, status));
      exit = Exit::kFailure;
    };
    fail(std::string(kMesaTarget), plan.own_problem);
    if (plan.wanted.empty()) return exit;

    const auto connection = client::Connection::open(daemon_.server);
    if (!connection.ok()) return connection.status();
    std::vector<Subscription> subscriptions;
    std::vector<absl::Status> unprepared;
    for (const Wanted& one : plan.wanted) {
      subscriptions.push_back(one.subscription);
      unprepared.push_back(one.profile ? prepare(**connection, one) : absl::OkStatus());
    }
    const auto outcomes = device::sync(**connection, folder_, subscriptions, rules_);
    if (!outcomes.ok()) return outcomes.status();
    for (size_t i = 0; i < outcomes->size(); ++i) {
      const absl::StatusOr<device::Synced>& synced = (*outcomes)[i];
      const std::string& name = plan.wanted[i].name;
      // A device that may only read still takes an edition that others have had built.
      const bool lacks_edition = absl::IsNotFound(synced.status()) && !unprepared[i].ok();
      fail(name, lacks_edition ? unprepared[i] : synced.status());
      if (synced.ok() && (synced->has_changed || rules_.checks_whole_packs))
        print_synced(name, *synced, {.json = flags_.json});
    }
    // Not before, as games may not have this process's environment, and need the old pack still.
    if (exit == Exit::kSuccess) fail(folder_.path(), remove_stale_packs(plan));
    return exit;
  }

  // A sync may be cut off anywhere, so a signal needs no more than to end the process.
  [[noreturn]] void run(std::chrono::duration<double> interval) {
    for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, [](int) { _exit(0); });
    absl::BitGen random;
    while (true) {
      // Each time, as the driver may have been updated.
      const absl::StatusOr<Plan> plan = make_plan(daemon_, flags_.edition);
      const absl::StatusOr<Exit> exit = plan.ok() ? sync_once(*plan) : plan.status();
      if (!exit.ok()) print_error(exit.status());
      if (exit.ok() && *exit == Exit::kSuccess) rules_.checks_whole_packs = false;
      std::cout.flush();
      // So that a fleet that starts together does not keep calling together.
      std::this_thread::sleep_for(interval * absl::Uniform(random, 0.75, 1.25));
    }
  }

 private:
  absl::Status remove_stale_packs(const Plan& plan) const {
    if (plan.own_drivers.empty()) return absl::OkStatus();
    std::vector<v1::Target> named;
    named.reserve(plan.wanted.size());
    for (const Wanted& one : plan.wanted) named.push_back(one.subscription.target);
    return remove_other_drivers(folder_, plan.wanted.front().subscription.title, plan.own_drivers,
                                named);
  }

  // Has the farm bring the edition up to date. An agent does not wait, but looks again next time.
  absl::Status prepare(client::Connection& connection, const Wanted& wanted) const {
    v1::PrepareRequest request = preparation_of(wanted.subscription);
    request.set_in_use(true);
    absl::StatusOr<v1::Preparation> state = client::prepare(connection, *wanted.profile, request);
    if (!state.ok()) return state.status();
    const bool has_sent = contribute(connection, wanted, state->release());
    if (flags_.every && has_sent) {
      state = client::prepare(connection, *wanted.profile, request);
    } else if (!flags_.every && (has_sent || state->is_building())) {
      state = client::await_edition(connection, *wanted.profile, request, print_progress);
    }
    if (!state.ok()) return state.status();
    if (!state->problem().empty())
      print_log(wanted.name + ": new captures are not built: " + state->problem() + "\n");
    if (state->has_build()) return absl::OkStatus();
    return absl::UnavailableError("the farm is still building " + state->release() + " for it");
  }

  // Returns whether any pipeline was new. No sync fails for its captures, which wait for the next.
  bool contribute(client::Connection& connection, const Wanted& wanted,
                  const std::string& release) const {
    const Subscription& subscription = wanted.subscription;
    const device::Contribution made =
        device::send_captures(connection, folder_, subscription.title, release);
    print_skipped(made.skipped);
    if (!made.failure.ok()) print_error(cache::about("captures were not sent", made.failure));
    if (made.sent != 0) {
      (flags_.json ? std::cerr : std::cout) << made.sent << " new pipelines sent\n";
    }
    v1::Usage usage;
    usage.set_title(subscription.title.name());
    *usage.mutable_target() = subscription.target;
    usage.set_hits(made.known);
    usage.set_misses(made.sent);
    if (!protocol::is_empty(usage))
      device::UsageFile(folder_, subscription.title, subscription.target).add(usage).IgnoreError();
    return made.sent != 0;
  }

  const DaemonFlags& daemon_;
  const SyncFlags& flags_;
  const device::Folder folder_;
  device::SyncRules rules_;
};

}  // namespace

absl::StatusOr<Exit> sync(const DaemonFlags& daemon, const SyncFlags& flags) {
  const absl::StatusOr<Plan> plan = make_plan(daemon, flags.edition);
  if (!plan.ok()) return plan.status();
  absl::StatusOr<device::Folder> folder = device::Folder::at(flags.device.folder);
  if (!folder.ok()) return folder.status();
  if (const auto pinned = folder->require_trust(); !pinned.ok()) return pinned.status();

  for (const std::string& cause : plan->passed_over) print_log(cause + "\n");
  Agent agent(daemon, flags, *std::move(folder));
  if (flags.every) agent.run(std::chrono::duration<double>(*flags.every));
  return agent.sync_once(*plan);
}

absl::StatusOr<Exit> export_pack(const DaemonFlags& daemon, const ExportFlags& flags) {
  const absl::StatusOr<Plan> plan = make_plan(daemon, flags.edition);
  if (!plan.ok()) return plan.status();
  if (!plan->own_problem.ok()) return plan->own_problem;
  if (plan->wanted.size() != 1) return absl::InvalidArgumentError("a pack is for one target");
  const Wanted& wanted = plan->wanted.front();
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  absl::Status prepared =
      wanted.profile ? client::await_edition(**connection, *wanted.profile,
                                             preparation_of(wanted.subscription), print_progress)
                           .status()
                     : absl::OkStatus();
  const auto synced = device::export_pack(**connection, wanted.subscription, flags.out);
  if (absl::IsNotFound(synced.status()) && !prepared.ok()) return prepared;
  if (!synced.ok()) return synced.status();
  print_synced(wanted.name, *synced, {});
  return Exit::kSuccess;
}

}  // namespace kiln::cli
