#include "server/releases/publisher.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "cache/file.h"
#include "cache/identity.h"
#include "mesa/profile.h"
#include "proto/protocol.h"
#include "server/admin/references.h"
#include "server/mesa/farm.h"
#include "server/mesa/pipelines.h"
#include "server/releases/chunks.h"
#include "server/releases/edition_builder.h"
#include "server/releases/verifier.h"
#include "server/releases/waiting.h"

namespace kiln::server {
namespace {

using internal::BuildRecord;
using internal::ReleaseRecord;

constexpr uint64_t kMaxShaders = 4'000'000;
constexpr uint64_t kMaxPipelines = 1'000'000;
constexpr int kPassedOverListed = 100;
constexpr size_t kMaxShaderBytes = size_t{64} << 10;

absl::Status check_shader(const v1::Shader& shader) {
  if (shader.ByteSizeLong() > kMaxShaderBytes) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "a shader's label, constants and state take over ", kMaxShaderBytes, " bytes"));
  }
  if (!v1::Shader::Audience_IsValid(shader.audience()))
    return absl::InvalidArgumentError("a shader has an unknown audience");
  if (shader.module_sha256().empty()) return absl::OkStatus();
  return cache::Digest::from_bytes(shader.module_sha256(), "module_sha256").status();
}

struct NamedTarget {
  std::string label;
  // With its defaults filled in.
  v1::Target target;
};

class Publisher {
 public:
  Publisher(const PublishStream& stream, cache::Store& store, Scheduler& scheduler,
            Catalogue& catalogue, MesaFarm& mesa)
      : stream_(stream), store_(store), scheduler_(scheduler), catalogue_(catalogue), mesa_(mesa) {}

  absl::StatusOr<v1::Publication> publish() {
    stream_.read(request_);
    absl::Status status = read_header();
    if (status.ok()) status = find_or_make_release();
    for (const NamedTarget& named : own_targets_) {
      if (status.ok()) status = build_own(named);
    }
    if (!status.ok()) return status;
    if (publication_.failed() != 0 && !request_.allow_failures()) return publication_;

    status = blobs_.flush();
    for (const NamedTarget& named : own_targets_) {
      if (status.ok() && request_.verify()) status = verify(*build_for(release_, named.target));
    }
    if (!status.ok()) return status;
    if (publication_.verification().mismatched().count() != 0) return publication_;

    for (const NamedTarget& named : mesa_targets_) {
      if (status.ok()) status = cache::about(named.label, build_mesa(named));
    }
    if (status.ok() && request_.for_all_profiles()) status = build_for_all_profiles();
    if (status.ok()) status = commit();
    if (!status.ok()) return status;
    return publication_;
  }

 private:
  absl::Status read_header() {
    const absl::StatusOr<cache::Title> title = cache::Title::parse(request_.title());
    if (!title.ok()) return title.status();
    title_ = *title;
    if (absl::Status named = check_name(request_.release(), "release"); !named.ok()) return named;
    if ((request_.targets().empty() && !request_.for_all_profiles()) ||
        request_.targets_size() > protocol::kMaxSettingsInBatch) {
      return absl::InvalidArgumentError(
          absl::StrCat("name 1 to ", protocol::kMaxSettingsInBatch, " targets"));
    }
    for (const v1::Target& named : request_.targets()) {
      const absl::StatusOr<v1::Target> target = cache::resolve_target(named);
      if (!target.ok()) return target.status();
      auto& targets = target->has_mesa() ? mesa_targets_ : own_targets_;
      if (!has(targets, *target)) targets.push_back({named.name(), *target});
    }
    return absl::OkStatus();
  }

  static bool has(const std::vector<NamedTarget>& targets, const v1::Target& target) {
    return std::ranges::any_of(
        targets, [&](const NamedTarget& one) { return cache::same_target(one.target, target); });
  }

  absl::Status find_or_make_release() {
    const absl::StatusOr<ReleaseRecord> given = read_release();
    if (!given.ok()) return given.status();
    const bool adds_targets =
        given->shader_count() == 0 && given->pipelines().count() == 0 && !request_.empty();
    absl::StatusOr<ReleaseRecord> release = adds_targets
                                                ? catalogue_.find_release(title_, given->name())
                                                : catalogue_.reconcile(title_, *given);
    if (!release.ok()) return release.status();
    release_ = *std::move(release);
    if (is_new()) return mesa_.captures().bequeath(title_, release_);
    // They change meanwhile, and these copies must not bring back one that has been dropped.
    erase_builds(release_, is_for_mesa);
    return for_each_chunk<internal::Shaders>(store_, release_.shaders(), [&](const auto& chunk) {
      // The release keeps them already.
      for (const v1::Shader& shader : chunk.shaders())
        store_.uses().end_reservation(
            row_name(cache::Table::kModules, title_, shader.module_sha256()));
      return absl::OkStatus();
    });
  }

  bool is_intact(ReleaseRecord release, const BuildRecord& build) const {
    release.clear_builds();
    *release.add_builds() = build;
    return has_all_it_needs(store_, title_, release);
  }

  // Whether building it again could add nothing. Pipelines that failed are tried again.
  bool has_full_edition(const v1::Target& target) const {
    const absl::StatusOr<ReleaseRecord> stored = catalogue_.find_release(title_, release_.name());
    const BuildRecord* const built = stored.ok() ? build_for(*stored, target) : nullptr;
    return built != nullptr && built->summary().failures() == 0 &&
           stored->pipelines().count() == release_.pipelines().count() &&
           built->captured() == stored->captures().sent().count() && is_intact(*stored, *built);
  }

  bool is_new() const { return release_.published() == 0; }

  // The release that the stream describes, with no builds.
  absl::StatusOr<ReleaseRecord> read_release() {
    ReleaseRecord release;
    release.set_name(request_.release());
    ListWriter<internal::Shaders> shaders(blobs_, *release.mutable_shaders());
    PipelineWriter pipelines(blobs_, *release.mutable_pipelines());
    PipelineIds ids;
    v1::PublishRequest message = request_;
    do {
      absl::Status status = protocol::refuse_unknown_fields(message);
      release.set_shader_count(release.shader_count() + message.shaders_size());
      if (release.shader_count() > kMaxShaders ||
          ids.size() + message.pipelines_size() > kMaxPipelines) {
        return absl::ResourceExhaustedError(absl::StrCat(
            "a release has ", kMaxShaders, " shaders and ", kMaxPipelines, " pipelines at most"));
      }
      for (const v1::Shader& shader : message.shaders()) {
        if (status.ok()) status = admit(shader);
        if (status.ok()) shaders.added(*shaders.open_chunk().add_shaders() = shader);
      }
      if (!status.ok()) return status;
      for (const v1::Pipeline& pipeline : message.pipelines()) {
        const cache::Digest id = cache::Digest::of(pipeline.description());
        if (!ids.insert(id.bytes()).second) continue;
        const auto stored = admit_pipeline(store_, title_, pipeline);
        if (!stored.ok()) return stored.status();
        pipelines.add(id, *stored);
      }
    } while (stream_.read(message));
    shaders.close();
    pipelines.close();
    if (absl::Status status = blobs_.flush(); !status.ok()) return status;
    release.set_contents(cache::Digest::of(release.shaders().SerializeAsString()).bytes());
    return release;
  }

  // A build for one of Kiln's own targets finds each module by itself.
  absl::Status admit(const v1::Shader& shader) const {
    absl::Status status = check_shader(shader);
    if (!status.ok() || !own_targets_.empty() || shader.module_sha256().empty()) return status;
    const auto module = cache::Digest::from_bytes(shader.module_sha256(), "module");
    return cache::about(shader.label(), hold_module(store_, title_, module.value()));
  }

  EditionOrder order_for(const NamedTarget& named, v1::Publication& publication) {
    return {.title = title_,
            .release = release_,
            .target = named.target,
            .label = named.label,
            .store = store_,
            .blobs = blobs_,
            .scheduler = scheduler_,
            .is_cancelled = stream_.is_cancelled,
            .count_compile = stream_.count_compile,
            .publication = publication};
  }

  absl::Status build_own(const NamedTarget& named) {
    // The same compiler makes the same blobs, so building again heals a release that is damaged.
    const BuildRecord* const built = build_for(release_, named.target);
    if (built && (built->summary().edition().compiler() != cache::compiler_identity().view() ||
                  is_intact(release_, *built))) {
      return absl::OkStatus();
    }
    v1::Publication repeated;
    absl::StatusOr<BuildRecord> build =
        build_edition(order_for(named, built ? repeated : publication_));
    if (!build.ok() || built) return build.status();
    if (request_.allow_failures() && build->summary().binaries() == 0) {
      return absl::FailedPreconditionError(absl::StrCat(
          "nothing compiled for ", named.label, ", and its devices would take an empty pack"));
    }
    *release_.add_builds() = *std::move(build);
    return absl::OkStatus();
  }

  absl::Status verify(const BuildRecord& build) {
    return verify_build({.title = title_,
                         .build = build,
                         .store = store_,
                         .scheduler = scheduler_,
                         .is_cancelled = stream_.is_cancelled,
                         .verification = *publication_.mutable_verification()});
  }

  absl::Status build_mesa(const NamedTarget& named) {
    if (has_full_edition(named.target)) return absl::OkStatus();
    const int listed = publication_.failures_size();
    absl::StatusOr<BuildRecord> build = mesa_.build(order_for(named, publication_));
    if (!build.ok()) return build.status();
    if (build->summary().binaries() == 0 && release_.pipelines().count() != 0) {
      return absl::FailedPreconditionError(
          absl::StrCat("the driver built no pipeline",
                       listed < publication_.failures_size()
                           ? ": " + publication_.failures(listed).shader().message()
                           : ""));
    }
    (is_new() ? *release_.add_builds() : revised_.emplace_back()) = *std::move(build);
    return absl::OkStatus();
  }

  // Any device may have registered one, so none that cannot be built may stop the release.
  absl::Status build_for_all_profiles() {
    const auto registrations = mesa_.profiles().list(title_);
    if (!registrations.ok()) return registrations.status();
    for (const v1::Registration& registration : *registrations) {
      const NamedTarget named{mesa::summary(registration.profile()), target_of(registration)};
      if (has(mesa_targets_, named.target)) continue;
      const absl::Status status = cache::about(named.label, build_mesa(named));
      if (status.ok()) continue;
      if (!absl::IsFailedPrecondition(status)) return status;
      if (publication_.passed_over_size() < kPassedOverListed)
        publication_.add_passed_over(std::string(status.message()));
    }
    return absl::OkStatus();
  }

  absl::Status commit() {
    absl::Status status = blobs_.flush();
    // A client that died looks as if it had sent all of its shaders.
    if (stream_.is_cancelled()) return cancelled();
    // One from before pipelines were kept may gain them now, which its editions then lack.
    const auto gain_pipelines = [&](ReleaseRecord& stored) {
      if (stored.pipelines().count() == 0) {
        *stored.mutable_pipelines() = release_.pipelines();
        erase_builds(stored, is_for_mesa);
      }
      return absl::OkStatus();
    };
    if (status.ok() && !is_new() && release_.pipelines().count() != 0)
      status = catalogue_.amend(title_, release_.name(), gain_pipelines);
    for (const BuildRecord& build : revised_) {
      if (status.ok()) status = mesa_.adopt(title_, release_, build);
    }
    absl::StatusOr<v1::Release> added = status.ok() ? catalogue_.add(title_, release_) : status;
    if (!added.ok()) return added.status();
    *publication_.mutable_release() = *std::move(added);
    return absl::OkStatus();
  }

  const PublishStream& stream_;
  cache::Store& store_;
  Scheduler& scheduler_;
  Catalogue& catalogue_;
  MesaFarm& mesa_;
  BlobWriter blobs_{store_};

  // The stream's first message.
  v1::PublishRequest request_;
  cache::Title title_;
  std::vector<NamedTarget> own_targets_;
  std::vector<NamedTarget> mesa_targets_;
  ReleaseRecord release_;
  // Mesa editions of a release that exists, which may have others for those profiles.
  std::vector<BuildRecord> revised_;
  v1::Publication publication_;
};

}  // namespace

absl::StatusOr<v1::Publication> publish(const PublishStream& stream, cache::Store& store,
                                        Scheduler& scheduler, Catalogue& catalogue,
                                        MesaFarm& mesa) {
  return Publisher(stream, store, scheduler, catalogue, mesa).publish();
}

}  // namespace kiln::server
