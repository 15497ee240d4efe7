// The flags of the commands in commands.h.

#include <absl/strings/numbers.h>

#include "cache/number_flags.h"
#include "client/access/commands.h"
#include "client/cli/command_line.h"

namespace kiln::cli {
namespace {

// Turns the like of 90d into seconds.
CLI::Validator duration() {
  return {[](std::string& text) -> std::string {
            static const std::map<char, uint64_t> kUnits = {
                {'s', 1}, {'m', 60}, {'h', 60 * 60}, {'d', 24 * 60 * 60}};
            uint32_t count = 0;
            if (text.empty() || !kUnits.contains(text.back()) ||
                !absl::SimpleAtoi(text.substr(0, text.size() - 1), &count) || count == 0) {
              return "'" + text + "' is not a time such as 90d, 12h, 30m or 10s";
            }
            text = std::to_string(count * kUnits.at(text.back()));
            return "";
          },
          ""};
}

void declare_days(CLI::App& app, int& days) {
  app.add_option("--days", days, "How long the certificate lasts")
      ->check(CLI::Range(1, 7000))
      ->capture_default_str();
}

void declare(CLI::App& app, LimitFlags& flags) {
  app.add_option("--rate", flags.calls_per_second, "Calls a second from one address; 0 is no limit")
      ->check(CLI::Range(0, 1'000'000).description(""))
      ->type_name("N");
  cache::add_size(app, "--upload-quota", flags.upload_bytes,
                  "What it may send in a day; 0 is no limit");
  app.add_option("--compile-quota", flags.compiles,
                 "Compiles that it may cause in a day; 0 is no limit")
      ->check(CLI::Range(0, 2'000'000'000).description(""))
      ->type_name("N");
}

}  // namespace

void declare(CLI::App& app, SecureFlags& flags) {
  app.add_option("DIR", flags.folder, "Gets server/, admin/ and authority/; run again to renew")
      ->type_name("DIR")
      ->required();
  add_repeatable(app, "--host", flags.hosts,
                 "A name or IP address by which clients reach the daemon")
      ->delimiter(',')
      ->type_name("NAME")
      ->required();
  declare_days(app, flags.days);
}

void declare(CLI::App& app, CertifyFlags& flags) {
  app.add_option("DIR", flags.folder, "The folder of `kiln secure`")->type_name("DIR")->required();
  app.add_option("NAME", flags.name, "The client's, for the audit log")->check(utf8())->required();
  app.add_option("--out", flags.out, "The client's folder of credentials; made if absent")
      ->type_name("DIR")
      ->required();
  declare_days(app, flags.days);
}

void declare(CLI::App& app, CreateTokenFlags& flags) {
  app.add_option("NAME", flags.name, "Whose it is, for lists and the audit log")
      ->check(utf8())
      ->required();
  app.add_option("--role", flags.role, "Each may do all that those before it may")
      ->check(CLI::IsMember({"read", "device", "submit", "admin"}))
      ->required();
  add_repeatable(app, "--for", flags.titles, "A title that it is for; default: that of --title")
      ->check(utf8())
      ->type_name("TITLE");
  app.add_flag("--all-titles", flags.all_titles, "It is for every title")->excludes("--for");
  app.add_option("--expires", flags.lifetime_seconds, "After this long, such as 90d")
      ->transform(duration())
      ->type_name("TIME");
  declare(app, flags.limits);
  app.add_option("--out", flags.out, "Write a folder of credentials, and print no secret")
      ->type_name("DIR");
  app.add_flag("--json", flags.json, "Print JSON");
}

void declare(CLI::App& app, TokenFlags& flags) {
  app.add_option("ID", flags.id, "As `kiln token list` shows it")->check(utf8())->required();
  app.add_flag("--json", flags.json, "Print JSON");
}

void declare(CLI::App& app, LimitTokenFlags& flags) {
  declare(app, flags.token);
  declare(app, flags.limits);
}

void check_usage(const LimitTokenFlags& flags) {
  const LimitFlags& limits = flags.limits;
  if (!limits.calls_per_second && !limits.upload_bytes && !limits.compiles) {
    throw CLI::RequiredError("--rate, --upload-quota or --compile-quota");
  }
}

void declare(CLI::App& app, AuditFlags& flags) {
  app.add_option("--since", flags.age_seconds, "Only what is newer than this, such as 7d")
      ->transform(duration())
      ->type_name("TIME");
  app.add_flag("--json", flags.json, "Print JSON");
}

void add_access_commands(CommandLine& line) {
  line.begin_group("Access");
  line.add("secure", "Set up TLS and the first token for a daemon", secure);
  line.add("certify", "Make a client's certificate", certify);
  line.add_parent("token", "Give out, list, limit and revoke tokens");
  line.add("token create", "Make a token, and print its secret this once", create_token);
  line.add("token list", "List the tokens, and what each has used today", list_tokens);
  line.add("token limit", "Change a token's rate limit or quotas", limit_token);
  line.add("token revoke", "Refuse a token from now on", revoke_token);
  line.add("whoami", "Show your own token's role, titles and quotas", whoami);
  line.add("audit", "List who changed what, and who tried to", audit);
}

}  // namespace kiln::cli
