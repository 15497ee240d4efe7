// `kiln run`: one dispatch of a compute shader or a kernel, or one screen of a fragment shader.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include "cache/file.h"
#include "cache/pack/shader_rows.h"
#include "client/cli/commands.h"
#include "client/cli/output_folder.h"
#include "client/cli/print.h"
#include "client/cli/run/files.h"
#include "client/cli/run/kernel.h"
#include "client/cli/run/screen.h"
#include "client/device/folder.h"
#include "client/runtime/runnable.h"
#include "compiler_core/support/status.h"

namespace kiln::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

std::optional<Extent> parse_size(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const std::vector<uint32_t> sides = parse_numbers(*text, 'x');
  if (sides.size() != 2 || std::ranges::min(sides) == 0 ||
      std::ranges::max(sides) > kMaxPictureSide) {
    refuse_invalid(
        absl::StrCat("--size '", *text, "' is not WxH with sides from 1 to ", kMaxPictureSide));
  }
  return Extent{sides[0], sides[1]};
}

// Also completes the order with what the inputs imply.
std::unique_ptr<RunInputs> read_inputs(const RunFlags& flags, client::ShaderOrder& order) {
  const bool is_kernel = order.settings.target().opencl();
  const v1::Stage stage = is_kernel    ? v1::STAGE_KERNEL
                          : flags.size ? v1::STAGE_FRAGMENT
                                       : v1::STAGE_COMPUTE;
  if (flags.shader.stage != v1::STAGE_UNSPECIFIED && flags.shader.stage != stage) {
    refuse_invalid(
        "run takes a compute shader, or --size and a fragment shader, or an opencl target and a "
        "kernel");
  }
  order.selection.set_stage(stage);
  if (is_kernel) {
    auto inputs = std::make_unique<KernelInputs>(flags);
    inputs->adjust(order.settings);
    return inputs;
  }
  if (!flags.arguments.empty() || flags.global || flags.local) {
    refuse_invalid("--arg, --global and --local are for kernels, which need an opencl target");
  }
  return std::make_unique<RunFiles>(flags);
}

// Failures are thrown as a Refusal.
class Run {
 public:
  Run(const RunFlags& flags, client::ShaderOrder& order)
      : flags_(flags),
        size_(parse_size(flags.size)),
        inputs_(read_inputs(flags, order)),
        samples_(std::max(order.settings.state().samples(), 1U)) {}

  void execute(std::string_view binary) {
    const std::unique_ptr<runtime::Runnable> loaded = runtime::load(binary);
    const runtime::Runnable& program = *loaded;
    const exec::Job job = inputs_->bind(program.interface());

    // The first launch is not timed, as it also brings code and data into memory.
    launch(program, job);
    const std::string printed = inputs_->printed();
    std::cout << printed;
    if (flags_.repeat == 0) return;
    Milliseconds best = Milliseconds::max();
    for (uint32_t i = 0; i < flags_.repeat; ++i) best = std::min(best, launch(program, job));
    if (!printed.empty() && !printed.ends_with('\n')) std::cout << '\n';
    std::cout << absl::StrFormat("best_ms=%.3f\n", best.count());
  }

  void write_results(const std::filesystem::path& folder) const {
    inputs_->write(folder);
    if (picture_) write_output(folder / "color0.png", encode_png(*picture_));
  }

 private:
  Milliseconds launch(const runtime::Runnable& program, const exec::Job& job) {
    inputs_->restore();
    Milliseconds elapsed{};
    const auto run_timed = [&](const exec::Job& part) {
      const Clock::time_point start = Clock::now();
      exec::Attributes outputs = program.run(device_, part, {.samples = samples_});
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
  const std::optional<Extent> size_;
  const std::unique_ptr<RunInputs> inputs_;
  const uint32_t samples_;
  runtime::Device device_;
  std::optional<Picture> picture_;
};

absl::StatusOr<std::string> obtain(const DaemonFlags& daemon, const client::ShaderOrder& order) {
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  const absl::StatusOr<v1::Result> result = client::obtain_shader(**connection, order, print_log);
  if (!result.ok()) return result.status();
  return result->artifact().binary().content();
}

absl::StatusOr<std::string> read_from_pack(const RunFlags& flags,
                                           const client::ShaderOrder& order) {
  const absl::StatusOr<device::Folder> folder = device::Folder::at(flags.device_folder);
  if (!folder.ok()) return folder.status();
  const absl::StatusOr<cache::Title> title = cache::Title::parse(order.title);
  if (!title.ok()) return title.status();
  const auto settings = cache::ResolvedSettings::resolve(order.settings);
  if (!settings.ok()) return settings.status();
  const absl::StatusOr<cache::Pack> pack =
      flags.pack ? folder->open_pack(*flags.pack)
                 : folder->open_pack(*title, settings->settings().target());
  if (!pack.ok()) return pack.status();

  const auto module = client::load_input({.path = order.path}, order.build_options);
  const auto record =
      module.ok() ? cache::find_record(*pack, cache::Digest::of(*module)) : module.status();
  absl::StatusOr<std::string> binary =
      record.ok() ? cache::find_binary(*pack, *record, order.selection, *settings)
                  : record.status();
  if (!binary.ok()) return cache::about(order.path, binary.status());
  return binary;
}

}  // namespace

absl::StatusOr<Exit> run(const DaemonFlags& daemon, const RunFlags& flags) {
  absl::StatusOr<client::ShaderOrder> order = make_shader_order(daemon, flags.shader, flags.path);
  if (!order.ok()) return order.status();
  std::optional<Run> work;
  absl::Status status = catch_refusal([&] { work.emplace(flags, *order); });
  if (!work) return status;
  const absl::StatusOr<std::string> binary =
      flags.offline || flags.pack ? read_from_pack(flags, *order) : obtain(daemon, *order);
  if (!binary.ok()) return binary.status();

  status = catch_refusal([&] { work->execute(*binary); });
  if (!status.ok()) return cache::about(flags.path, status);
  status = make_folder(flags.out);
  if (status.ok()) status = catch_refusal([&] { work->write_results(flags.out); });
  if (!status.ok()) return status;
  return Exit::kSuccess;
}

}  // namespace kiln::cli
