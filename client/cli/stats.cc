#include <kiln/v1/devices.pb.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cache/file.h"
#include "cache/key.h"
#include "client/cli/commands.h"
#include "client/cli/print.h"
#include "client/cli/table.h"

namespace kiln::cli {
namespace {

void print_as_json(const v1::Stats& stats, const v1::Activity& activity) {
  nlohmann::ordered_json json = fields_of(stats);
  nlohmann::ordered_json& devices = json["devices"] = nlohmann::ordered_json::array();
  for (const v1::Usage& usage : activity.targets()) {
    devices.push_back({{"target", cache::describe_target(usage.target())},
                       {"hits", usage.hits()},
                       {"misses", usage.misses()}});
  }
  std::cout << one_line(json) << '\n';
}

void print_as_tables(const v1::Stats& stats, const v1::Activity& activity) {
  print_table(stats);
  if (stats.disk_bytes() == 0) {
    std::cout << "\nThe disk, workers and results are all titles', so this token sees them as 0.\n";
  }
  if (activity.targets().empty()) return;
  std::vector<TableRow> rows;
  for (const v1::Usage& usage : activity.targets()) {
    rows.push_back({{"devices", cache::describe_target(usage.target())},
                    {"hits", usage.hits()},
                    {"misses", usage.misses()}});
  }
  std::cout << '\n';
  print_columns(rows);
}

}  // namespace

absl::StatusOr<Exit> stats(const DaemonFlags& daemon, const ListFlags& flags) {
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  v1::GetStatsRequest request;
  request.set_title(daemon.title);
  const absl::StatusOr<v1::Stats> stats = (*connection)->ask<v1::Stats>(request);
  if (!stats.ok()) return stats.status();
  v1::GetActivityRequest of_devices;
  of_devices.set_title(daemon.title);
  const absl::StatusOr<v1::Activity> activity = (*connection)->ask<v1::Activity>(of_devices);
  // An older daemon knows no devices, and the rest is most wanted when their counts are out of
  // reach.
  if (!activity.ok() && !absl::IsUnimplemented(activity.status()))
    print_error(cache::about("the devices' counts are left out", activity.status()));
  (flags.json ? print_as_json : print_as_tables)(*stats, activity.value_or(v1::Activity()));
  return Exit::kSuccess;
}

}  // namespace kiln::cli
