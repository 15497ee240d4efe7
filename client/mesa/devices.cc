// `kiln device` and `kiln forget`.

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <iostream>

#include "cache/file.h"
#include "cache/key.h"
#include "client/cli/print.h"
#include "client/cli/table.h"
#include "client/mesa/commands.h"
#include "client/mesa/profiles.h"
#include "client/mesa/targets.h"
#include "client/releases.h"
#include "mesa/profile.h"

namespace kiln::cli {
namespace {

absl::StatusOr<std::vector<v1::Registration>> list_profiles(client::Connection& connection,
                                                            const std::string& title) {
  v1::ListProfilesRequest request;
  request.set_title(title);
  return connection.list<v1::Registration>(request);
}

std::string name_of(const v1::DriverProfile& profile) {
  return cache::describe_target(client::target_of(profile));
}

absl::Status add_device(client::Connection& connection, const std::string& title,
                        const v1::DriverProfile& profile) {
  const auto registration = client::register_profile(connection, title, profile);
  if (!registration.ok()) return registration.status();
  std::cout << printable(name_of(profile) + " is registered: " + mesa::summary(profile) + "\n");
  if (!registration->problem().empty())
    return absl::FailedPreconditionError(registration->problem());

  const auto releases = client::list_releases(connection, title);
  if (!releases.ok()) return releases.status();
  for (const v1::Release& release : *releases) {
    if (release.channels().empty()) continue;
    v1::PrepareRequest request;
    request.set_title(title);
    request.set_release(release.name());
    const auto prepared = client::await_edition(connection, profile, request, print_progress);
    if (!prepared.ok()) return cache::about(release.name(), prepared.status());
    if (!prepared->problem().empty()) return absl::FailedPreconditionError(prepared->problem());
    std::cout << printable(absl::StrCat(release.name(), ": ", prepared->build().binaries(),
                                        " pipelines built, ", prepared->build().failures(),
                                        " left out\n"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Exit> describe_device(const DaemonFlags& /*daemon*/, const DescribeFlags& flags) {
  const absl::StatusOr<mesa::Description> machine = describe_machine();
  if (!machine.ok()) return machine.status();
  for (const std::string& cause : machine->passed_over) print_log(cause + "\n");
  const std::vector<v1::DriverProfile>& profiles = machine->profiles;
  const auto chosen = std::ranges::find_if(profiles, [&](const v1::DriverProfile& profile) {
    return flags.driver.empty() || v1::DriverProfile::Driver_Name(profile.driver()) ==
                                       "DRIVER_" + absl::AsciiStrToUpper(flags.driver);
  });
  for (auto other = profiles.begin(); other != profiles.end(); ++other) {
    if (other != chosen) print_log("this machine also has " + mesa::summary(*other) + "\n");
  }
  if (chosen == profiles.end())
    return absl::NotFoundError("no device here uses the driver " + flags.driver);

  const std::string json = client::write_profile(*chosen);
  if (!flags.out) {
    std::cout << json;
    return Exit::kSuccess;
  }
  if (absl::Status status = cache::replace_file(*flags.out, json); !status.ok())
    return cache::about(*flags.out, status);
  std::cout << printable(absl::StrCat(name_of(*chosen), ": ", mesa::summary(*chosen), ", build id ",
                                      chosen->build_id(), "\n"));
  return Exit::kSuccess;
}

absl::StatusOr<Exit> add_devices(const DaemonFlags& daemon, const AddDeviceFlags& flags) {
  const absl::StatusOr<std::vector<v1::DriverProfile>> profiles = read_profiles(flags.paths);
  if (!profiles.ok()) return profiles.status();
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  Exit exit = Exit::kSuccess;
  for (size_t i = 0; i < profiles->size(); ++i) {
    const absl::Status status = add_device(**connection, daemon.title, (*profiles)[i]);
    if (status.ok()) continue;
    print_error(cache::about(flags.paths[i], status));
    exit = Exit::kFailure;
  }
  return exit;
}

absl::StatusOr<Exit> list_devices(const DaemonFlags& daemon, const ListFlags& flags) {
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  const auto profiles = list_profiles(**connection, daemon.title);
  if (!profiles.ok()) return profiles.status();
  const auto releases = client::list_releases(**connection, daemon.title);
  if (!releases.ok()) return releases.status();

  std::vector<TableRow> rows;
  for (const v1::Registration& one : *profiles) {
    std::vector<std::string> built;
    for (const v1::Release& release : *releases) {
      if (client::build_for(release, client::target_of(one.profile())) != nullptr)
        built.push_back(release.name());
    }
    TableRow& row = rows.emplace_back(
        TableRow{{"profile", name_of(one.profile())},
                 {"driver", mesa::summary(one.profile())},
                 {"last_used", one.last_used() == 0 ? "never" : format_time(one.last_used())},
                 {"releases", built}});
    if (!flags.json) continue;
    row.emplace_back("build_id", one.profile().build_id());
    row.emplace_back("problem", one.problem());
  }
  if (rows.empty() && !flags.json) std::cout << "The title has no driver profile.\n";
  (flags.json ? print_json_lines : print_columns)(rows);
  for (const v1::Registration& one : *profiles) {
    if (!flags.json && !one.problem().empty())
      std::cout << printable(name_of(one.profile()) + ": " + one.problem() + "\n");
  }
  return Exit::kSuccess;
}

absl::StatusOr<Exit> retire_device(const DaemonFlags& daemon, const RetireDeviceFlags& flags) {
  std::string name = flags.profile;
  if (std::error_code error; std::filesystem::exists(name, error)) {
    const auto read = read_profiles({name});
    if (!read.ok()) return read.status();
    name = name_of(read->front());
  }
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  const auto profiles = list_profiles(**connection, daemon.title);
  if (!profiles.ok()) return profiles.status();
  for (const v1::Registration& one : *profiles) {
    if (name_of(one.profile()) != name) continue;
    v1::RetireProfileRequest request;
    request.set_title(daemon.title);
    request.set_sha256(one.sha256());
    if (const auto retired = (*connection)->ask<v1::Registration>(request); !retired.ok())
      return retired.status();
    std::cout << name << " is retired\n";
    return Exit::kSuccess;
  }
  return absl::NotFoundError("the title has no profile '" + name + "'; see `kiln device list`");
}

absl::StatusOr<Exit> forget(const DaemonFlags& daemon, const ForgetFlags& flags) {
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  const auto release = client::find_release(**connection, daemon.title, flags.release);
  if (!release.ok()) return release.status();
  v1::ForgetCapturesRequest request;
  request.set_title(daemon.title);
  request.set_release(release->name());
  const absl::StatusOr<v1::Forgotten> forgotten = (*connection)->ask<v1::Forgotten>(request);
  if (!forgotten.ok()) return forgotten.status();
  std::cout << printable(
      absl::StrCat(release->name(), " has lost ", forgotten->pipelines(), " captured pipelines\n"));
  return Exit::kSuccess;
}

}  // namespace kiln::cli
