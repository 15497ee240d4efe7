// What `compile` and `fetch` do with results: files, JSON lines, errors, progress and a summary.

#pragma once

#include <span>

#include "client/cli/commands.h"

namespace kiln::cli {

using BatchFunction = decltype(client::compile_inputs);

absl::StatusOr<Exit> run_and_report(BatchFunction& run, const DaemonFlags& daemon,
                                    client::Order order, std::span<const client::Input> inputs,
                                    const ReportFlags& flags);

}  // namespace kiln::cli
