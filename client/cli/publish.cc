// `kiln publish`: compiles the inputs, and then has the daemon make a release of them.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <iostream>

#include "client/cli/fleet_commands.h"
#include "client/cli/print.h"
#include "client/cli/progress_bar.h"
#include "client/cli/releases.h"
#include "client/mesa/pipelines.h"
#include "client/mesa/profiles.h"
#include "client/mesa/targets.h"
#include "client/pieces.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

struct Uploads {
  std::vector<v1::Shader> shaders;
  std::vector<v1::Pipeline> pipelines;
  uint64_t compiled = 0;
  // Inputs that are not modules at all. The daemon reports those that do not compile.
  uint64_t failed = 0;
  // Inputs that are kernels when no target takes kernels, or shaders when none takes those.
  uint64_t unsuited = 0;
};

// With no digest, it only records that the input was left out.
v1::Shader shader_of(const client::Order& order, const client::Input& input) {
  const client::Variant variant = client::variant_for(order, input).value();
  v1::Shader shader;
  shader.set_label(
      client::as_label((input.label.empty() ? input.path : input.label) + input.variant_suffix()));
  shader.set_audience(input.audience);
  if (!input.digest) return shader;
  shader.set_module_sha256(input.digest->bytes());
  *shader.mutable_selection() = variant.selection;
  *shader.mutable_options() = variant.options;
  *shader.mutable_state() = variant.state;
  if (variant.layout.ByteSizeLong() != 0) *shader.mutable_layout() = variant.layout;
  return shader;
}

bool suits_no_target(const client::Order& order, const std::vector<v1::Result>& results) {
  return std::ranges::all_of(results, [&](const v1::Result& result) {
    const v1::Target& target = order.batch.settings(static_cast<int>(result.settings())).target();
    return result.stage() != v1::STAGE_UNSPECIFIED &&
           (result.stage() == v1::STAGE_KERNEL) != target.opencl();
  });
}

void find_digests(const client::Order& order, std::vector<client::Input>& inputs) {
  for (client::Input& input : inputs) {
    if (!input.problem.ok()) continue;
    const auto digest = client::digest_of(input, client::variant_for(order, input)->build_options);
    input.problem = digest.status();
    if (digest.ok()) input.digest = *digest;
  }
}

absl::Status compile_shaders(client::Connection& connection, const client::Order& order,
                             std::vector<client::Input> inputs, Uploads& uploads) {
  find_digests(order, inputs);
  std::vector<bool> is_module(inputs.size());
  absl::Status fault;
  ProgressBar progress(inputs.size());
  absl::Status status = client::compile_inputs(
      connection, order, inputs, [&](size_t index, const std::vector<v1::Result>& results) {
        const v1::Result& first = results.front();
        is_module[index] = first.stage() != v1::STAGE_UNSPECIFIED || protocol::has_succeeded(first);
        uploads.compiled += std::ranges::count(results, v1::OUTCOME_COMPILED, &v1::Result::outcome);
        uploads.unsuited += suits_no_target(order, results);
        if (!is_module[index] && first.outcome() == v1::OUTCOME_ERROR) {
          fault = absl::InternalError("nothing was published, as trying again may mend an error");
        }
        if (!is_module[index] || !first.log().empty()) progress.erase();
        print_log(first.log());
        if (!is_module[index])
          print_failure(inputs[index].path + inputs[index].variant_suffix(), first.outcome(),
                        first.message());
        progress.advance();
      });
  progress.erase();
  status.Update(fault);
  if (!status.ok()) return status;

  for (size_t index = 0; index < inputs.size(); ++index) {
    uploads.failed += !is_module[index];
    if (!is_module[index]) inputs[index].digest.reset();
    uploads.shaders.push_back(shader_of(order, inputs[index]));
  }
  return absl::OkStatus();
}

// With none of Kiln's own targets, the shaders are only kept, for those that may be added later.
void keep_shaders(Work work, client::Modules& modules, Uploads& uploads) {
  find_digests(work.order, work.inputs);
  for (client::Input& input : work.inputs) {
    if (input.problem.ok()) {
      const std::string options = client::variant_for(work.order, input)->build_options;
      modules.try_emplace(input.digest.value(),
                          [input, options] { return client::load_input(input, options); });
    } else {
      const v1::Result failure = protocol::fail_for_each_settings(1, input.problem).front();
      print_failure(input.path + input.variant_suffix(), failure.outcome(), failure.message());
      input.digest.reset();
      ++uploads.failed;
    }
    uploads.shaders.push_back(shader_of(work.order, input));
  }
}

absl::StatusOr<Uploads> upload(client::Connection& connection, ReleaseWork work) {
  const std::string title = work.own.order.batch.title();
  Uploads uploads;
  client::Pipelines pipelines = client::read_pipelines(work.captures);
  if (work.for_all_drivers || !work.drivers.empty()) print_skipped(pipelines.skipped);
  absl::Status status;
  if (work.own.order.batch.settings().empty()) {
    keep_shaders(std::move(work.own), pipelines.modules, uploads);
  } else {
    work.own.order.batch.set_keep_modules(true);
    status = compile_shaders(connection, work.own.order, std::move(work.own.inputs), uploads);
  }
  if (status.ok()) status = client::store_modules(connection, title, pipelines.modules);
  if (!status.ok()) return status;
  for (client::Pipelines::One& one : pipelines.list)
    uploads.pipelines.push_back(std::move(one.message));
  return uploads;
}

// First, so that a driver that the farm lacks costs no upload.
absl::Status register_drivers(client::Connection& connection, const std::string& title,
                              const std::vector<FoundTarget>& drivers) {
  for (const FoundTarget& driver : drivers) {
    if (!driver.profile) continue;
    const auto registration = client::register_profile(connection, title, *driver.profile);
    if (!registration.ok()) return cache::about(driver.target.name(), registration.status());
    if (const std::string& problem = registration->problem(); !problem.empty())
      return cache::about(driver.target.name(), absl::FailedPreconditionError(problem));
  }
  return absl::OkStatus();
}

v1::PublishRequest first_message(const DaemonFlags& daemon, const PublishFlags& flags,
                                 const ReleaseWork& work) {
  v1::PublishRequest request;
  request.set_title(daemon.title);
  request.set_release(flags.release);
  request.set_allow_failures(flags.allow_failures);
  request.set_verify(flags.verify);
  request.set_empty(flags.empty);
  request.set_for_all_profiles(work.for_all_drivers);
  for (const v1::CompileSettings& settings : work.own.order.batch.settings())
    *request.add_targets() = settings.target();
  for (const FoundTarget& driver : work.drivers) *request.add_targets() = driver.target;
  return request;
}

absl::StatusOr<v1::Publication> send(client::Connection& connection, v1::PublishRequest first,
                                     Uploads& uploads) {
  client::Pieces messages(std::move(first));
  for (v1::Shader& shader : uploads.shaders)
    messages.with_room_for(shader).add_shaders()->Swap(&shader);
  for (v1::Pipeline& pipeline : uploads.pipelines)
    messages.with_room_for(pipeline).add_pipelines()->Swap(&pipeline);
  return connection.ask_in_pieces<v1::Publication>(messages.all());
}

void explain_failures(const v1::Publication& publication) {
  for (const v1::Publication::Failure& failure : publication.failures()) {
    const v1::Cost& cost = failure.shader();
    const std::string entry =
        cost.stage() == v1::STAGE_UNSPECIFIED
            ? ""
            : ": " + protocol::describe_entry_point(cost.entry(), cost.stage());
    print_failure(absl::StrCat(cost.shader().label(), entry, " for ", failure.target()),
                  cost.outcome(), cost.message());
  }
  if (const uint64_t more = publication.failed() - publication.failures_size(); more != 0) {
    std::cerr << "and " << more << " more failures\n";
  }
  for (const std::string& cause : publication.passed_over())
    print_log("not built for " + cause + "\n");
}

void explain_findings(const v1::Verification::Findings& findings, const std::string& kind) {
  for (const v1::Verification::Finding& finding : findings.first()) {
    print_log(absl::StrCat(finding.label(), ": ",
                           protocol::describe_entry_point(finding.entry(), finding.stage()),
                           " for ", finding.target(), ": ", kind, ": ", finding.detail(), "\n"));
  }
  if (const uint64_t more = findings.count() - findings.first_size(); more != 0) {
    std::cerr << "and " << more << " more: " << kind << '\n';
  }
}

// Mismatches come last, where they are seen.
void explain_verification(const v1::Verification& verification, std::ostream& summary) {
  explain_findings(verification.not_comparable(), "not comparable");
  explain_findings(verification.not_verified(), "not verified");
  explain_findings(verification.mismatched(), "mismatch");
  summary << verification.agreed() << " verified, " << verification.mismatched().count()
          << " mismatched, " << verification.not_comparable().count() << " not comparable, "
          << verification.not_verified().count() << " not verified; " << verification.remembered()
          << " of these known before\n";
}

absl::Status not_published(uint64_t failures) {
  return absl::FailedPreconditionError(
      absl::StrCat("nothing was published, as ", failures,
                   " failed; --allow-failures leaves those out of the release"));
}

}  // namespace

absl::StatusOr<Exit> publish(const DaemonFlags& daemon, const PublishFlags& flags) {
  absl::StatusOr<ReleaseWork> work = make_release_work(daemon, flags.shader, flags.paths);
  if (!work.ok()) return work.status();
  if (!work->drivers.empty() && work->captures.empty() && !flags.paths.empty())
    print_log("Mesa's drivers take only captured pipelines, and no capture was named\n");
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  if (absl::Status status = register_drivers(**connection, daemon.title, work->drivers);
      !status.ok())
    return status;

  v1::PublishRequest request = first_message(daemon, flags, *work);
  absl::StatusOr<Uploads> uploads = upload(**connection, *std::move(work));
  if (!uploads.ok()) return uploads.status();
  if (uploads->failed != 0 && !flags.allow_failures) return not_published(uploads->failed);
  if (uploads->shaders.size() == uploads->failed && !flags.paths.empty()) {
    return absl::InvalidArgumentError("there is no shader to publish");
  }

  absl::StatusOr<v1::Publication> publication = send(**connection, std::move(request), *uploads);
  if (!publication.ok()) return publication.status();
  explain_failures(*publication);
  std::ostream& summary = flags.json ? std::cerr : std::cout;
  if (publication->has_verification()) explain_verification(publication->verification(), summary);
  if (const uint64_t count = publication->verification().mismatched().count(); count != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "nothing new was published and no channel was moved, as ", count, " mismatched"));
  }
  if (!publication->has_release()) return not_published(publication->failed());

  v1::Release& release = *publication->mutable_release();
  for (const std::string& name : flags.channels) {
    const absl::Status moved = move_channel(**connection, daemon, {name, flags.release});
    if (!moved.ok()) return cache::about("the release is published, but", moved);
    if (std::ranges::count(release.channels(), name) == 0) release.add_channels(name);
  }
  print_releases({&release, 1}, {.json = flags.json});
  uint64_t left_out = 0;
  for (const v1::Release::Build& build : release.builds()) left_out += build.failures();
  summary << uploads->compiled + publication->compiled() << " compiled, " << left_out
          << " left out\n";
  if (uploads->unsuited != 0) {
    std::cerr << "no target that was named takes " << uploads->unsuited
              << " of the inputs: kernels need an OpenCL target, and shaders another\n";
  }
  return Exit::kSuccess;
}

}  // namespace kiln::cli
