// `kiln why`: what differs between a request and the nearest result.

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <kiln/v1/devices.pb.h>
#include <kiln/v1/explain.pb.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cache/file.h"
#include "cache/key.h"
#include "client/cli/print.h"
#include "client/cli/report_commands.h"
#include "client/releases.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

using v1::Explanation;

constexpr size_t kDigitsShown = 12;

class Inquiry {
 public:
  Inquiry(client::Connection& connection, const DaemonFlags& daemon, const WhyFlags& flags,
          const std::string& release)
      : connection_(connection), flags_(flags) {
    request_.set_title(daemon.title);
    request_.set_release(release);
  }

  absl::StatusOr<Exit> ask_of_files(const Work& work) {
    for (const client::Input& input : work.inputs) {
      const client::Variant variant = client::variant_for(work.order, input).value();
      const absl::StatusOr<std::string> module =
          input.problem.ok() ? client::load_input(input, variant.build_options) : input.problem;
      const std::string subject = input.path + input.variant_suffix();
      if (!module.ok()) {
        fail(subject, module.status());
        continue;
      }
      *request_.mutable_selection() = variant.selection;
      for (const v1::CompileSettings& settings : client::settings_for(work.order, input)) {
        *request_.mutable_settings() = settings;
        absl::Status status = tell(subject, settings.target().name(), send(*module));
        if (!status.ok()) return status;
      }
    }
    return exit_;
  }

  absl::StatusOr<Exit> ask_of_recent_misses() {
    v1::GetActivityRequest wanted;
    wanted.set_title(request_.title());
    wanted.set_want_recent(true);
    const absl::StatusOr<v1::Activity> activity = connection_.ask<v1::Activity>(wanted);
    if (!activity.ok()) return activity.status();
    size_t count = 0;
    for (const v1::Usage& usage : activity->targets()) {
      for (const v1::Miss& miss : usage.recent()) {
        ++count;
        request_.set_module_sha256(miss.module_sha256());
        *request_.mutable_selection() = miss.selection();
        *request_.mutable_settings() = miss.settings();
        const std::string subject = absl::StrCat(
            "file ", absl::BytesToHexString(miss.module_sha256()).substr(0, kDigitsShown), " (",
            miss.count(), miss.count() == 1 ? " miss)" : " misses)");
        absl::Status status = tell(subject, cache::describe_target(usage.target()),
                                   connection_.ask<v1::Explanations>(request_));
        if (!status.ok()) return status;
      }
    }
    if (count == 0 && !flags_.json) std::cout << "No device has reported a miss.\n";
    return exit_;
  }

 private:
  absl::StatusOr<v1::Explanations> send(const std::string& module) {
    std::vector<v1::WhyRequest> pieces;
    request_.set_module(std::string(protocol::send_leading_pieces(
        module, [&](std::string bytes) { pieces.emplace_back().set_module(std::move(bytes)); })));
    pieces.push_back(request_);
    return connection_.ask_in_pieces<v1::Explanations>(pieces);
  }

  void fail(const std::string& subject, const absl::Status& cause) {
    print_error(cache::about(subject, cause));
    exit_ = Exit::kFailure;
  }

  // Fails only if the daemon is gone.
  absl::Status tell(const std::string& subject, const std::string& target,
                    const absl::StatusOr<v1::Explanations>& answer) {
    if (absl::IsUnavailable(answer.status())) return answer.status();
    if (!answer.ok()) {
      fail(subject, answer.status());
      return absl::OkStatus();
    }
    for (const Explanation& explanation : answer->explanations()) {
      std::cout << (flags_.json ? json_of(subject, target, explanation)
                                : printable(text_of(subject, target, explanation)));
    }
    return absl::OkStatus();
  }

  std::string text_of(const std::string& subject, const std::string& target,
                      const Explanation& explanation) const {
    const std::string place =
        request_.release().empty() ? "the store" : "the release " + request_.release();
    std::string text = subject;
    if (explanation.stage() != v1::STAGE_UNSPECIFIED) {
      text += ": " + protocol::describe_entry_point(explanation.entry(), explanation.stage());
    }
    absl::StrAppend(&text, " for ", target, ": ");
    switch (explanation.verdict()) {
      case Explanation::VERDICT_HIT: return absl::StrCat(text, "a hit in ", place, "\n");
      case Explanation::VERDICT_FAILED:
        return absl::StrCat(text, "left out of ", place, ": ", explanation.message(), "\n");
      case Explanation::VERDICT_NO_RESULT:
        return absl::StrCat(text, place, " has the module, but no result for it\n");
      case Explanation::VERDICT_DIFFERS: break;
      default: return absl::StrCat(text, place, " does not have this module\n");
    }
    absl::StrAppend(&text, "the nearest result in ", place, " differs\n");
    for (const Explanation::Difference& difference : explanation.differences()) {
      absl::StrAppend(&text, "  ", difference.what(), ": asked for ", difference.asked(), ", has ",
                      difference.stored(), "\n");
    }
    return text;
  }

  std::string json_of(const std::string& subject, const std::string& target,
                      const Explanation& explanation) const {
    const std::string verdict = Explanation::Verdict_Name(explanation.verdict());
    nlohmann::ordered_json json = {
        {"subject", subject},
        {"entry", explanation.entry()},
        {"stage", protocol::name_of(explanation.stage())},
        {"target", target},
        {"release", request_.release()},
        {"verdict", absl::AsciiStrToLower(verdict.substr(verdict.find('_') + 1))},
        {"key", absl::BytesToHexString(explanation.key())},
        {"message", explanation.message()},
        {"differences", nlohmann::ordered_json::array()}};
    for (const Explanation::Difference& difference : explanation.differences()) {
      json["differences"].push_back(fields_of(difference));
    }
    return one_line(json) + '\n';
  }

  client::Connection& connection_;
  const WhyFlags& flags_;
  v1::WhyRequest request_;
  Exit exit_ = Exit::kSuccess;
};

}  // namespace

absl::StatusOr<Exit> why(const DaemonFlags& daemon, const WhyFlags& flags) {
  if (flags.recent != flags.paths.empty()) {
    return absl::InvalidArgumentError("why takes either paths and --target, or --recent");
  }
  const absl::StatusOr<Work> work =
      flags.recent ? Work() : make_work(daemon, flags.shader, flags.paths);
  if (!work.ok()) return work.status();
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();

  absl::StatusOr<v1::Release> release = v1::Release();
  if (!flags.release.empty()) {
    release = client::find_release(**connection, daemon.title, flags.release);
  } else if (flags.recent) {
    // The store has compiled a reported miss by now; it is the device's release that lacks it.
    release = client::find_release(**connection, daemon.title, "stable").value_or(v1::Release());
  }
  if (!release.ok()) return release.status();
  Inquiry inquiry(**connection, daemon, flags, release->name());
  return flags.recent ? inquiry.ask_of_recent_misses() : inquiry.ask_of_files(*work);
}

}  // namespace kiln::cli
