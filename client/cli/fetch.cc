#include "client/cli/commands.h"
#include "client/cli/results.h"

namespace kiln::cli {

absl::StatusOr<Exit> fetch(const DaemonFlags& daemon, const FetchFlags& flags) {
  if (flags.paths.empty() == flags.keys.empty() ||
      (flags.paths.empty() && !flags.shader.targets.empty())) {
    return absl::InvalidArgumentError("fetch takes either paths and --target, or --key");
  }
  absl::StatusOr<Work> work =
      flags.paths.empty() ? Work() : make_work(daemon, flags.shader, flags.paths);
  if (!work.ok()) return work.status();
  auto& [order, inputs] = *work;
  const bool wants_content = !flags.report.out.empty();
  order.batch.set_title(daemon.title);
  order.batch.set_want_binary(wants_content && !flags.ir);
  order.batch.set_want_ir(wants_content && flags.ir);

  for (const std::string& hex : flags.keys) {
    const absl::StatusOr<cache::Digest> key = cache::Digest::from_hex(hex, "key");
    inputs.push_back(key.ok() ? client::Input{.path = hex, .key = *key}
                              : client::Input{.path = hex, .problem = key.status()});
  }
  return run_and_report(client::fetch_inputs, daemon, order, inputs, flags.report);
}

}  // namespace kiln::cli
