#include "client/cli/flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <filesystem>

#include "cache/file.h"
#include "cache/key.h"
#include "client/cli/print.h"
#include "client/farm/paths.h"
#include "client/mesa/profiles.h"
#include "compiler_core/opencl_c/options.h"
#include "compiler_core/support/status.h"
#include "compiler_core/targets/presets.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

absl::StatusOr<FoundTarget> read_descriptor(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> text = cache::read_file(path);
  if (!text.ok()) return text.status();
  const std::string json(absl::StripPrefix(*text, "\xEF\xBB\xBF"));
  FoundTarget found;
  v1::Target& target = found.target;
  if (const auto profile = client::read_profile(json)) {
    if (!profile->ok()) return profile->status();
    found = {client::target_of(**profile), **profile};
  } else if (const auto parsed = google::protobuf::util::JsonStringToMessage(json, &target);
             !parsed.ok()) {
    return absl::InvalidArgumentError("not a target descriptor: " + std::string(parsed.message()));
  }
  if (target.name().empty())
    target.set_name(protocol::is_utf8(path.stem().string()) ? path.stem() : "");
  return found;
}

absl::Status only_for_releases() {
  return absl::InvalidArgumentError(
      "Mesa's drivers build whole pipelines, for `publish`, `sync` and `exec`; name another "
      "target");
}

absl::StatusOr<v1::CompileSettings> make_settings(const ShaderFlags& flags,
                                                  const std::string& target_name) {
  absl::StatusOr<FoundTarget> found = find_target(target_name);
  if (!found.ok()) return found.status();
  v1::CompileSettings settings;
  *settings.mutable_target() = std::move(found->target);
  settings.mutable_options()->set_skip_optimisation(flags.skip_optimisation);
  settings.mutable_options()->set_packed_uniforms(flags.packed_uniforms);
  settings.mutable_options()->set_avoid_aos(flags.avoid_aos);
  settings.mutable_options()->set_max_registers(flags.max_registers);
  settings.mutable_options()->set_simd_width(flags.simd_width);
  settings.mutable_options()->set_rounded_division(flags.rounded_division);
  settings.mutable_options()->set_preprocessed_ir(flags.preprocessed_ir);
  if (const auto parsed =
          google::protobuf::util::JsonStringToMessage(flags.state, settings.mutable_state());
      !parsed.ok()) {
    return absl::InvalidArgumentError("--state is not a pipeline state: " +
                                      std::string(parsed.message()));
  }
  if (flags.robust_access) settings.mutable_state()->set_robust_access(*flags.robust_access);
  if (flags.samples != 0) settings.mutable_state()->set_samples(flags.samples);
  settings.mutable_state()->mutable_workgroup_size()->Add(flags.workgroup_size.begin(),
                                                          flags.workgroup_size.end());

  const absl::Status checked = resolve_settings(settings).status();
  if (!checked.ok()) return cache::about(target_name, checked);
  return settings;
}

absl::StatusOr<v1::Selection> make_selection(const ShaderFlags& flags) {
  v1::Selection selection;
  selection.set_entry(flags.entry);
  selection.set_stage(flags.stage);
  for (const std::string& constant : flags.constants) {
    const size_t equals = constant.find('=');
    uint32_t id = 0;
    if (equals == std::string::npos || equals + 1 == constant.size() ||
        !absl::SimpleAtoi(constant.substr(0, equals), &id)) {
      return absl::InvalidArgumentError(
          absl::StrCat("--spec '", constant, "' is not ID=VALUE with a number for ID"));
    }
    v1::Constant& given = *selection.add_constants();
    given.set_id(id);
    given.set_value(constant.substr(equals + 1));
  }
  return selection;
}

absl::StatusOr<std::string> make_build_options(const ShaderFlags& flags) {
  std::string options = flags.cl_options;
  for (const std::string& macro : flags.macros) options += " -D " + opencl_c::quote_option(macro);
  for (const std::string& folder : flags.include_folders)
    options += " -I " + opencl_c::quote_option(folder);
  absl::Status checked = catch_refusal([&] { opencl_c::parse_options(options); });
  if (!checked.ok()) return checked;
  return options;
}

// Whether some of an order's OpenCL targets do.
struct KernelTargets {
  bool have_doubles = false;
  bool lack_doubles = false;
};

KernelTargets kernel_targets_of(const client::Order& order) {
  KernelTargets kinds;
  for (const v1::CompileSettings& settings : order.batch.settings()) {
    if (!settings.target().opencl()) continue;
    (client::lacks_doubles(settings.target()) ? kinds.lack_doubles : kinds.have_doubles) = true;
  }
  return kinds;
}

// Where one build of OpenCL C cannot serve all the targets, each source gets a second input.
void add_builds_without_doubles(const client::Order& order, std::vector<client::Input>& inputs) {
  const KernelTargets kinds = kernel_targets_of(order);
  if (!kinds.have_doubles || !kinds.lack_doubles) return;
  std::vector<client::Input> added;
  for (client::Input& input : inputs) {
    if (!client::is_source(input.path) && std::ranges::none_of(input.parts, client::is_source))
      continue;
    input.audience = v1::Shader::AUDIENCE_WITH_DOUBLES;
    added.emplace_back(input).audience = v1::Shader::AUDIENCE_WITHOUT_DOUBLES;
  }
  inputs.insert(inputs.end(), added.begin(), added.end());
}

// The daemon would end the whole call for settings that it refuses.
absl::Status check_settings(const client::Order& order, const client::Input& input) {
  for (const v1::CompileSettings& settings : client::settings_for(order, input)) {
    const absl::Status checked = resolve_settings(settings).status();
    if (!checked.ok()) return cache::about(settings.target().name(), checked);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FoundTarget> find_target(const std::string& name) {
  if (name == kMesaTarget) return only_for_releases();
  const absl::StatusOr<v1::Target> preset = find_preset(name);
  if (preset.ok()) return FoundTarget{*preset};
  std::error_code error;
  const bool is_file = name.find('/') != std::string::npos || name.ends_with(".json") ||
                       std::filesystem::is_regular_file(name, error);
  if (!is_file) return preset.status();

  absl::StatusOr<FoundTarget> found = read_descriptor(name);
  if (!found.ok()) return cache::about(name, found.status());
  return found;
}

absl::StatusOr<FoundTarget> find_edition_target(const std::string& name) {
  absl::StatusOr<FoundTarget> found = find_target(name);
  if (!found.ok()) return found;
  absl::StatusOr<v1::Target> resolved = cache::resolve_target(found->target);
  if (!resolved.ok()) return resolved.status();
  found->target = *std::move(resolved);
  return found;
}

absl::StatusOr<client::Order> make_order(const DaemonFlags& daemon, const ShaderFlags& shader) {
  absl::StatusOr<v1::Selection> selection = make_selection(shader);
  if (!selection.ok()) return selection.status();
  absl::StatusOr<std::string> options = make_build_options(shader);
  if (!options.ok()) return options.status();
  client::Order order{.selection = *std::move(selection), .build_options = *std::move(options)};
  order.batch.set_title(daemon.title);

  const std::vector<std::string>& targets = shader.targets;
  for (auto target = targets.begin(); target != targets.end(); ++target) {
    if (std::find(targets.begin(), target, *target) != target) continue;
    absl::StatusOr<v1::CompileSettings> settings = make_settings(shader, *target);
    if (!settings.ok()) return settings.status();
    for (const v1::CompileSettings& earlier : order.batch.settings()) {
      // Results and their files are told apart by this name.
      if (earlier.target().name() != settings->target().name()) continue;
      return absl::InvalidArgumentError("two targets are named '" + earlier.target().name() + "'");
    }
    *order.batch.add_settings() = *std::move(settings);
  }

  if (const KernelTargets kinds = kernel_targets_of(order);
      kinds.lack_doubles && !kinds.have_doubles) {
    order.build_options.append(" ").append(opencl_c::kNoDoublesOption);
  }
  return order;
}

absl::StatusOr<Work> make_work(const DaemonFlags& daemon, ShaderFlags shader,
                               const std::vector<std::string>& paths) {
  const bool names_targets = !shader.targets.empty();
  absl::StatusOr<ReleaseWork> work = make_release_work(daemon, std::move(shader), paths);
  if (!work.ok()) return work.status();
  // A manifest serves `publish` too, so its drivers are passed over if it has other targets.
  const bool has_drivers = work->for_all_drivers || !work->drivers.empty();
  if (has_drivers && (names_targets || work->own.order.batch.settings().empty()))
    return only_for_releases();
  return std::move(work->own);
}

absl::StatusOr<ReleaseWork> make_release_work(const DaemonFlags& daemon, ShaderFlags shader,
                                              const std::vector<std::string>& paths) {
  absl::StatusOr<client::Inputs> inputs = client::expand_paths(paths);
  if (!inputs.ok()) return inputs.status();
  if (shader.targets.empty()) {
    if (inputs->target_lists.size() != 1) {
      return absl::InvalidArgumentError(inputs->target_lists.empty()
                                            ? "--target is required, as no manifest names targets"
                                            : "--target is required, as the manifests differ");
    }
    shader.targets = *inputs->target_lists.begin();
  }
  ReleaseWork work{.captures = std::move(inputs->captures)};
  work.for_all_drivers = std::erase(shader.targets, kMesaTarget) != 0;
  std::erase_if(shader.targets, [&](const std::string& name) {
    const absl::StatusOr<FoundTarget> found = find_target(name);
    if (!found.ok() || !found->target.has_mesa()) return false;
    work.drivers.push_back(*found);
    return true;
  });
  absl::StatusOr<client::Order> order = make_order(daemon, shader);
  if (!order.ok()) return order.status();
  for (const std::string& warning : inputs->warnings) print_log(warning + "\n");

  const size_t unwanted = std::erase_if(inputs->list, [&](const client::Input& input) {
    return !client::variant_for(*order, input);
  });
  if (unwanted != 0 && inputs->list.empty()) {
    return absl::InvalidArgumentError("no input has such an entry point or stage");
  }
  for (client::Input& input : inputs->list) {
    if (input.variant && input.problem.ok()) input.problem = check_settings(*order, input);
  }
  if (shader.link) inputs->list = {client::link_inputs(inputs->list)};
  add_builds_without_doubles(*order, inputs->list);
  work.own = {*std::move(order), std::move(inputs->list)};
  return work;
}

absl::StatusOr<client::ShaderOrder> make_shader_order(const DaemonFlags& daemon,
                                                      const ShaderFlags& shader,
                                                      const std::string& path) {
  const absl::StatusOr<client::Order> order = make_order(daemon, shader);
  if (!order.ok()) return order.status();
  if (order->batch.settings_size() != 1) return absl::InvalidArgumentError("name one target");
  return client::ShaderOrder{.title = daemon.title,
                             .path = path,
                             .selection = order->selection,
                             .settings = order->batch.settings(0),
                             .build_options = order->build_options};
}

}  // namespace kiln::cli
