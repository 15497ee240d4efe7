// `kiln token`, `kiln whoami` and `kiln audit`.

#include <absl/time/clock.h>
#include <kiln/v1/access.pb.h>

#include <iostream>

#include "client/access/commands.h"
#include "client/access/credentials.h"
#include "client/access/private_files.h"
#include "client/cli/ask.h"
#include "client/cli/print.h"
#include "client/cli/table.h"
#include "proto/role.h"
#include "proto/token.h"

namespace kiln::cli {
namespace {

using Message = google::protobuf::Message;

std::string time_or_nothing(int64_t seconds) { return seconds == 0 ? "" : format_time(seconds); }

std::vector<std::string> names_of(const v1::Titles& titles) {
  return {titles.names().begin(), titles.names().end()};
}

// A title may have any name, so JSON tells of all titles apart.
void add_titles(TableRow& row, const v1::Titles& titles, const ListFlags& flags) {
  row.emplace_back("titles", titles.all() && !flags.json ? Cell("(all)") : Cell(names_of(titles)));
  if (flags.json) row.emplace_back("all_titles", titles.all());
}

std::string state_of(const v1::Token& token) {
  if (token.revoked() != 0) return "revoked";
  const bool is_past = token.expires() != 0 && token.expires() <= absl::ToUnixSeconds(absl::Now());
  return is_past ? "expired" : "valid";
}

TableRow row_of(const v1::Token& token, const ListFlags& flags) {
  TableRow row = {
      {"id", token.id()}, {"name", token.name()}, {"role", protocol::name_of(token.role())}};
  add_titles(row, token.titles(), flags);
  row.emplace_back("state", state_of(token));
  row.emplace_back("expires", time_or_nothing(token.expires()));

  const v1::Limits& limits = token.limits();
  const v1::Spending& spent = token.spent();
  if (flags.json) {
    row.insert(row.end(), {{"created", time_or_nothing(token.created())},
                           {"rate", limits.calls_per_second()},
                           {"upload_quota", limits.upload_bytes()},
                           {"uploaded", spent.upload_bytes()},
                           {"compile_quota", limits.compiles()},
                           {"compiled", spent.compiles()}});
    return row;
  }
  const auto share = [](uint64_t used, uint64_t limit, auto to_text) {
    return Figure{to_text(used) + (limit == 0 ? "" : " of " + to_text(limit))};
  };
  const auto count = [](uint64_t number) { return std::to_string(number); };
  const auto size = [](uint64_t bytes) { return to_text(ByteCount{bytes}); };
  const uint64_t rate = limits.calls_per_second();
  row.insert(row.end(), {{"rate", Figure{rate == 0 ? "" : count(rate) + "/s"}},
                         {"uploaded", share(spent.upload_bytes(), limits.upload_bytes(), size)},
                         {"compiled", share(spent.compiles(), limits.compiles(), count)}});
  return row;
}

TableRow row_of(const v1::AuditEntry& entry, const ListFlags& flags) {
  TableRow row = {{"time", format_time(absl::ToUnixSeconds(absl::FromUnixMicros(entry.time())))},
                  {"token", entry.token_name()},
                  {"id", entry.token_id()},
                  {"address", entry.address()},
                  {"certificate", entry.certificate()},
                  {"call", entry.method()}};
  add_titles(row, entry.titles(), flags);
  row.insert(row.end(), {{"detail", entry.detail()}, {"failure", entry.failure()}});
  return row;
}

template <typename Response>
absl::StatusOr<Exit> ask_and_print(const DaemonFlags& daemon, const Message& request,
                                   const ListFlags& flags) {
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  const auto answers = (*connection)->list<Response>(request);
  if (!answers.ok()) return answers.status();
  std::vector<TableRow> rows;
  rows.reserve(answers->size());
  for (const Response& answer : *answers) rows.push_back(row_of(answer, flags));
  (flags.json ? print_json_lines : print_columns)(rows);
  return Exit::kSuccess;
}

v1::Limits limits_of(const LimitFlags& flags) {
  v1::Limits limits;
  if (flags.calls_per_second) limits.set_calls_per_second(*flags.calls_per_second);
  if (flags.upload_bytes) limits.set_upload_bytes(*flags.upload_bytes);
  if (flags.compiles) limits.set_compiles(*flags.compiles);
  return limits;
}

v1::CreateTokenRequest request_for(const DaemonFlags& daemon, const CreateTokenFlags& flags) {
  v1::CreateTokenRequest request;
  request.set_name(flags.name);
  v1::Role role{};
  v1::Role_Parse("ROLE_" + absl::AsciiStrToUpper(flags.role), &role);
  request.set_role(role);
  v1::Titles& titles = *request.mutable_titles();
  titles.set_all(flags.all_titles);
  titles.mutable_names()->Add(flags.titles.begin(), flags.titles.end());
  if (!flags.all_titles && flags.titles.empty()) titles.add_names(daemon.title);
  *request.mutable_limits() = limits_of(flags.limits);
  request.set_lifetime_seconds(flags.lifetime_seconds);
  return request;
}

// Done before the token is made, since its secret is given only once.
absl::Status prepare_folder(const std::filesystem::path& folder) {
  if (client::is_there(folder / protocol::kTokenFile)) {
    return cache::about(folder, absl::AlreadyExistsError("has a token already"));
  }
  const absl::StatusOr<client::Credentials> own = client::Credentials::from_environment();
  if (!own.ok()) return own.status();
  return client::write_private_files(folder, {{protocol::kAuthorityFile, own->authorities}});
}

}  // namespace

absl::StatusOr<Exit> create_token(const DaemonFlags& daemon, const CreateTokenFlags& flags) {
  if (!flags.out.empty()) {
    if (absl::Status status = prepare_folder(flags.out); !status.ok()) return status;
  }
  const auto made = ask<v1::NewToken>(daemon, request_for(daemon, flags));
  if (!made.ok()) return made.status();
  TableRow row = row_of(made->token(), {.json = flags.json});
  if (!flags.out.empty()) {
    const absl::Status status =
        client::write_private_files(flags.out, {{protocol::kTokenFile, made->secret() + "\n"}});
    if (!status.ok()) return cache::about("revoke the new token " + made->token().id(), status);
    (flags.json ? print_json_lines : print_columns)({row});
  } else if (flags.json) {
    row.emplace_back("secret", made->secret());
    print_json_lines({row});
  } else {
    std::cout << made->secret() << '\n';
  }
  return Exit::kSuccess;
}

absl::StatusOr<Exit> revoke_token(const DaemonFlags& daemon, const TokenFlags& flags) {
  v1::RevokeTokenRequest request;
  request.set_id(flags.id);
  return ask_and_print<v1::Token>(daemon, request, {.json = flags.json});
}

absl::StatusOr<Exit> limit_token(const DaemonFlags& daemon, const LimitTokenFlags& flags) {
  v1::LimitTokenRequest request;
  request.set_id(flags.token.id);
  *request.mutable_limits() = limits_of(flags.limits);
  return ask_and_print<v1::Token>(daemon, request, {.json = flags.token.json});
}

absl::StatusOr<Exit> list_tokens(const DaemonFlags& daemon, const ListFlags& flags) {
  return ask_and_print<v1::Token>(daemon, v1::ListTokensRequest(), flags);
}

absl::StatusOr<Exit> whoami(const DaemonFlags& daemon, const ListFlags& flags) {
  return ask_and_print<v1::Token>(daemon, v1::GetCallerRequest(), flags);
}

absl::StatusOr<Exit> audit(const DaemonFlags& daemon, const AuditFlags& flags) {
  v1::ReadAuditRequest request;
  if (flags.age_seconds) {
    request.set_since(absl::ToUnixSeconds(absl::Now() - absl::Seconds(*flags.age_seconds)));
  }
  return ask_and_print<v1::AuditEntry>(daemon, request, {.json = flags.json});
}

}  // namespace kiln::cli
