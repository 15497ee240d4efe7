#include "client/libkiln/finder.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace kiln::library {
namespace {

v1::Miss miss_of(const Query& query) {
  v1::Miss miss;
  miss.set_module_sha256(query.module.bytes());
  *miss.mutable_selection() = query.selection;
  *miss.mutable_settings() = query.settings.settings();
  return miss;
}

}  // namespace

Finder::Finder(Config config) : config_(std::move(config)) {
  if (!config_.servers.empty()) remote_.emplace(config_.servers, config_.credentials);
}

template <typename Found>
absl::StatusOr<Found> Finder::search(
    absl::FunctionRef<absl::StatusOr<Found>(const PackReader&)> read) {
  const auto search_in = [&](const Shelf::Contents& contents) -> absl::StatusOr<Found> {
    std::vector<std::string> causes;
    for (const PackReader& pack : contents.packs) {
      absl::StatusOr<Found> found = read(pack);
      if (found.ok() || absl::IsInvalidArgument(found.status())) return found;
      causes.push_back(
          absl::StrCat("release '", pack.edition().release(), "': ", found.status().message()));
    }
    causes.insert(causes.end(), contents.absences.begin(), contents.absences.end());
    return absl::NotFoundError(causes.empty() ? "there is no pack" : absl::StrJoin(causes, "; "));
  };
  const Shelf::Snapshot recent = shelf_.recent();
  absl::StatusOr<Found> found = search_in(*recent);
  if (found.ok()) return found;
  // A miss costs a compile, so it is worth asking whether a sync has only just ended.
  const Shelf::Snapshot current = shelf_.current();
  return current == recent ? found : search_in(*current);
}

absl::StatusOr<FoundBinary> Finder::find(const Query& query) {
  const bool may_ask = remote_ && query.timeout.count() > 0;
  const Deadline deadline = may_ask ? Deadline::clock::now() + query.timeout : Deadline();
  absl::StatusOr<std::string> local =
      search<std::string>([&](const PackReader& pack) { return pack.find_binary(query); });
  if (local.ok()) {
    counter_.count_hit();
    return FoundBinary{.bytes = *std::move(local)};
  }
  if (!absl::IsNotFound(local.status())) return local.status();
  if (!may_ask) {
    counter_.count_miss(miss_of(query));
    return local.status();
  }
  absl::StatusOr<std::string> obtained = obtain(query, deadline);
  if (obtained.ok()) return FoundBinary{.bytes = *std::move(obtained), .is_from_server = true};
  return absl::NotFoundError(
      absl::StrCat(local.status().message(), "; ", obtained.status().message()));
}

absl::StatusOr<std::string> Finder::obtain(const Query& query, Deadline deadline) {
  v1::ObtainRequest request;
  *request.mutable_usage() = counter_.take();
  *request.mutable_wanted() = miss_of(query);
  Remote::Answer answer = remote_->obtain(request, shelf_.recent()->trust, deadline);
  if (!answer.is_counted) {
    counter_.give_back(request.usage());
    counter_.count_miss(request.wanted());
  }
  if (!answer.pack.ok()) return answer.pack.status();
  const absl::Status fit =
      device::check_subject(answer.pack->edition(), config_.title, config_.target);
  absl::StatusOr<std::string> binary =
      fit.ok() ? PackReader(*std::move(answer.pack)).find_binary(query) : fit;
  if (!binary.ok()) return remote_->about(binary.status());
  return binary;
}

absl::StatusOr<FoundModule> Finder::find_program(const ProgramQuery& query) {
  absl::StatusOr<FoundModule> found =
      search<FoundModule>([&](const PackReader& pack) { return pack.find_program(query); });
  // A program that is found is counted by its kernels.
  if (!found.ok()) {
    v1::Miss miss;
    miss.set_module_sha256(query.id.bytes());
    *miss.mutable_settings()->mutable_target() = config_.target;
    counter_.count_miss(std::move(miss));
  }
  return found;
}

absl::Status Finder::report(std::chrono::milliseconds timeout) {
  if (remote_ && timeout.count() > 0) {
    const v1::Usage usage = counter_.take();
    if (protocol::is_empty(usage) ||
        remote_->report(usage, Deadline::clock::now() + timeout).ok()) {
      return absl::OkStatus();
    }
    counter_.give_back(usage);
  }
  return counter_.save();
}

}  // namespace kiln::library
