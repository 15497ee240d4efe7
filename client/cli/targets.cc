#include <absl/strings/str_format.h>
#include <google/protobuf/util/json_util.h>

#include <iostream>
#include <tuple>

#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "compiler_core/targets/presets.h"

namespace kiln::cli {
namespace {

// What a descriptor file holds.
std::string descriptor_of(const v1::Target& target) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  // Only a message that holds an Any can fail.
  std::ignore = google::protobuf::util::MessageToJsonString(target, &json, options);
  return json;
}

}  // namespace

absl::StatusOr<Exit> targets(const DaemonFlags& daemon, const ListFlags& flags) {
  const auto listed = ask<v1::ListTargetsResponse>(daemon, v1::ListTargetsRequest());
  if (!listed.ok()) return listed.status();

  std::vector<Preset> presets = list_host_presets();
  for (const auto& preset : listed->presets()) {
    presets.push_back({.target = preset.target(), .description = preset.description()});
  }
  for (const Preset& preset : presets) {
    std::cout << (flags.json
                      ? descriptor_of(preset.target)
                      : absl::StrFormat("%-20s %s", preset.target.name(), preset.description))
              << '\n';
  }
  return Exit::kSuccess;
}

}  // namespace kiln::cli
