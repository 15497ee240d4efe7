#include "client/cli/results.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <optional>

#include "client/cli/output_folder.h"
#include "client/cli/print.h"
#include "client/cli/progress_bar.h"
#include "client/cli/zebins.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

using Clock = std::chrono::steady_clock;

class Report {
 public:
  Report(const client::Order& order, std::span<const client::Input> inputs,
         const ReportFlags& flags, std::optional<OutputFolder> output)
      : order_(order), inputs_(inputs), flags_(flags), output_(std::move(output)) {}

  void add(size_t index, std::vector<v1::Result> results) {
    if (const std::string& log = results.front().log(); !log.empty()) {
      progress_.erase();
      print_log(log);
    }
    const std::vector<std::string> outputs = write_files(inputs_[index], results);
    std::string lines;
    for (size_t i = 0; const v1::Result& result : results) {
      lines += record(inputs_[index], result, outputs[i++]);
      const bool is_told = result.stage() == v1::STAGE_UNSPECIFIED && &result != results.data();
      if (!protocol::has_succeeded(result) && !is_told) explain(inputs_[index], result);
    }
    print_in_order(index, std::move(lines));
    progress_.advance();
  }

  // Fails every input that has no answer. The caller tells the user why, once.
  void abandon(const absl::Status& cause) {
    progress_.erase();
    const absl::Status failure = absl::InternalError(cause.message());
    while (next_ < inputs_.size()) {
      std::string lines;
      for (const v1::Result& result : client::fail_input(order_, inputs_[next_], failure)) {
        lines += record(inputs_[next_], result, "");
      }
      print_in_order(next_, std::move(lines));
    }
  }

  Exit summarise() {
    progress_.erase();
    size_t failures = 0;
    std::string counts;
    for (const auto& [outcome, count] : counts_) {
      absl::StrAppend(&counts, counts.empty() ? ": " : ", ", count, " ",
                      protocol::name_of(outcome));
      if (outcome != v1::OUTCOME_COMPILED && outcome != v1::OUTCOME_CACHED) failures += count;
    }
    const size_t named =
        inputs_.size() -
        std::ranges::count(inputs_, v1::Shader::AUDIENCE_WITHOUT_DOUBLES, &client::Input::audience);
    (flags_.json ? std::cerr : std::cout)
        << absl::StrFormat("%d %s%s in %.2f s\n", named, named == 1 ? "input" : "inputs", counts,
                           std::chrono::duration<double>(Clock::now() - start_).count());
    return failures == 0 ? Exit::kSuccess : Exit::kFailure;
  }

 private:
  const std::string& target_of(const v1::Result& result) const {
    const auto& settings = order_.batch.settings();
    const bool has_settings = result.settings() < static_cast<uint32_t>(settings.size());
    return (has_settings ? settings[result.settings()].target() : v1::Target::default_instance())
        .name();
  }

  // Returns the path of each result's file, if it has one. A result fails if its file does.
  std::vector<std::string> write_files(const client::Input& input, std::span<v1::Result> results) {
    std::vector<std::string> paths(results.size());
    if (!output_) return paths;
    const auto note = [&](v1::Result& result, const absl::StatusOr<std::string>& written) {
      if (!written.ok()) protocol::set_failure(result, written.status());
      paths[std::distance(results.data(), &result)] = written.value_or("");
    };
    std::map<uint32_t, std::vector<v1::Result*>> programs;
    for (v1::Result& result : results) {
      if (flags_.zebin) {
        programs[result.settings()].push_back(&result);
      } else if (result.has_artifact()) {
        note(result, output_->write(input, target_of(result), result));
      }
    }
    for (const auto& [settings, kernels] : programs) {
      // With a kernel missing, it would be another program.
      if (!std::ranges::all_of(kernels, &v1::Result::has_artifact)) continue;
      absl::StatusOr<std::string> written = make_zebin(kernels);
      if (written.ok())
        written = output_->write_zebin(input, target_of(*kernels.front()), *written);
      for (v1::Result* kernel : kernels) note(*kernel, written);
    }
    return paths;
  }

  // Counts the result, and returns its line of JSON if those are wanted.
  std::string record(const client::Input& input, const v1::Result& result,
                     const std::string& output) {
    ++counts_[result.outcome()];
    if (!flags_.json) return "";
    return to_json({.path = input.path,
                    .variant = input.variant ? input.variant->name : "",
                    .target = target_of(result),
                    .result = result,
                    .output = output}) +
           '\n';
  }

  void explain(const client::Input& input, const v1::Result& result) {
    std::string subject = input.path + input.variant_suffix();
    if (result.stage() != v1::STAGE_UNSPECIFIED) {
      absl::StrAppend(&subject, ": ",
                      protocol::describe_entry_point(result.entry(), result.stage()), " for ",
                      target_of(result));
    }
    progress_.erase();
    print_failure(subject, result.outcome(), result.message());
  }

  // Results come in any order, but two runs should print the same.
  void print_in_order(size_t index, std::string lines) {
    held_.emplace(index, std::move(lines));
    for (; !held_.empty() && held_.begin()->first == next_; ++next_) {
      const auto ready = held_.extract(held_.begin());
      if (ready.mapped().empty()) continue;
      progress_.erase();
      std::cout << ready.mapped() << std::flush;
    }
  }

  const client::Order& order_;
  const std::span<const client::Input> inputs_;
  const ReportFlags& flags_;
  std::optional<OutputFolder> output_;
  const Clock::time_point start_ = Clock::now();

  ProgressBar progress_{inputs_.size()};
  std::map<v1::Outcome, size_t> counts_;
  // The lines of inputs that were answered before input `next_`.
  std::map<size_t, std::string> held_;
  size_t next_ = 0;
};

}  // namespace

absl::StatusOr<Exit> run_and_report(BatchFunction& run, const DaemonFlags& daemon,
                                    client::Order order, std::span<const client::Input> inputs,
                                    const ReportFlags& flags) {
  if (flags.zebin) {
    if (absl::Status status = order_zebins(order); !status.ok()) return status;
  }
  std::optional<OutputFolder> output;
  if (!flags.out.empty()) {
    absl::StatusOr<OutputFolder> made = OutputFolder::make(flags.out, inputs);
    if (!made.ok()) return made.status();
    output = *std::move(made);
  }
  Report report(order, inputs, flags, std::move(output));
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();

  absl::Status status =
      run(**connection, order, inputs, [&](size_t index, std::vector<v1::Result> results) {
        report.add(index, std::move(results));
      });
  if (!status.ok()) report.abandon(status);
  const Exit exit = report.summarise();
  if (!status.ok()) return status;
  return exit;
}

}  // namespace kiln::cli
