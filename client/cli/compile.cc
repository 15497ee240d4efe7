#include "client/cli/commands.h"
#include "client/cli/results.h"

namespace kiln::cli {

absl::StatusOr<Exit> compile(const DaemonFlags& daemon, const CompileFlags& flags) {
  absl::StatusOr<Work> work = make_work(daemon, flags.shader, flags.paths);
  if (!work.ok()) return work.status();
  work->order.batch.set_want_binary(!flags.report.out.empty());
  return run_and_report(client::compile_inputs, daemon, work->order, work->inputs, flags.report);
}

}  // namespace kiln::cli
