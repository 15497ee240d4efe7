// `kiln run`: one dispatch of a compute shader, or one screen of a fragment shader.

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include "cache/file.h"
#include "client/cli/commands.h"
#include "client/cli/output_folder.h"
#include "client/cli/run_files.h"
#include "client/cli/screen.h"
#include "client/runtime/program.h"
#include "compiler_core/support/status.h"

namespace kiln::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

template <size_t kCount>
std::optional<std::array<uint32_t, kCount>> parse_numbers(const std::string& text, char separator) {
  const std::vector<std::string> parts = absl::StrSplit(text, separator);
  if (parts.size() != kCount) return std::nullopt;
  std::array<uint32_t, kCount> numbers{};
  for (size_t i = 0; i < kCount; ++i) {
    if (!absl::SimpleAtoi(parts[i], &numbers[i])) return std::nullopt;
  }
  return numbers;
}

std::array<uint32_t, 3> parse_groups(const std::string& text) {
  const auto groups = parse_numbers<3>(text, ',');
  if (!groups) refuse_invalid("--groups '" + text + "' is not three whole numbers, X,Y,Z");
  return *groups;
}

std::optional<Extent> parse_size(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const auto sides = parse_numbers<2>(*text, 'x');
  if (!sides || std::ranges::min(*sides) == 0 || std::ranges::max(*sides) > kMaxPictureSide) {
    refuse_invalid(
        absl::StrCat("--size '", *text, "' is not WxH with sides from 1 to ", kMaxPictureSide));
  }
  return Extent{sides->front(), sides->back()};
}

// Failures are thrown as a Refusal.
class Run {
 public:
  explicit Run(const RunFlags& flags)
      : flags_(flags),
        groups_(parse_groups(flags.groups)),
        size_(parse_size(flags.size)),
        files_(flags) {}

  void execute(std::string_view binary) {
    const runtime::Program program(binary);
    exec::Job job = files_.bind(program.interface());
    job.groups = groups_;

    // The first launch is not timed, as it also brings code and data into memory.
    launch(program, job);
    if (flags_.repeat == 0) return;
    Milliseconds best = Milliseconds::max();
    for (uint32_t i = 0; i < flags_.repeat; ++i) best = std::min(best, launch(program, job));
    std::cout << absl::StrFormat("best_ms=%.3f\n", best.count());
  }

  void write_results(const std::filesystem::path& folder) const {
    files_.write(folder);
    if (picture_) write_output(folder / "color0.png", encode_png(*picture_));
  }

 private:
  Milliseconds launch(const runtime::Program& program, const exec::Job& job) {
    files_.restore();
    Milliseconds elapsed{};
    const auto run_timed = [&](const exec::Job& part) {
      const Clock::time_point start = Clock::now();
      exec::Attributes outputs = program.run(device_, part);
      elapsed += Clock::now() - start;
      return outputs;
    };
    if (size_) {
      picture_ = draw_screen(program.interface(), *size_, job, run_timed);
    } else {
      run_timed(job);
    }
    return elapsed;
  }

  const RunFlags& flags_;
  const std::array<uint32_t, 3> groups_;
  const std::optional<Extent> size_;
  RunFiles files_;
  runtime::Device device_;
  std::optional<Picture> picture_;
};

absl::StatusOr<v1::Result> obtain(const DaemonFlags& daemon, const RunFlags& flags) {
  absl::StatusOr<client::ShaderOrder> order = make_shader_order(daemon, flags.shader, flags.path);
  if (!order.ok()) return order.status();
  const v1::Stage stage = flags.size ? v1::STAGE_FRAGMENT : v1::STAGE_COMPUTE;
  if (flags.shader.stage != v1::STAGE_UNSPECIFIED && flags.shader.stage != stage) {
    return absl::InvalidArgumentError(
        "run takes a compute shader, or --size and a fragment shader");
  }
  order->selection.set_stage(stage);
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  return client::obtain_shader(**connection, *order);
}

}  // namespace

absl::StatusOr<Exit> run(const DaemonFlags& daemon, const RunFlags& flags) {
  std::optional<Run> work;
  absl::Status status = catch_refusal([&] { work.emplace(flags); });
  if (!work) return status;
  const absl::StatusOr<v1::Result> result = obtain(daemon, flags);
  if (!result.ok()) return result.status();

  status = catch_refusal([&] { work->execute(result->artifact().binary().content()); });
  if (!status.ok()) return cache::about(flags.path, status);
  status = make_folder(flags.out);
  if (status.ok()) status = catch_refusal([&] { work->write_results(flags.out); });
  if (!status.ok()) return status;
  return Exit::kSuccess;
}

}  // namespace kiln::cli
