// The commands that set up and manage access: `secure`, `certify`, `token`, `whoami` and `audit`.

#pragma once

#include <filesystem>

#include "client/cli/commands.h"

namespace kiln::cli {

class CommandLine;
void add_access_commands(CommandLine& line);

// The most that browsers accept of a private authority's certificates.
inline constexpr int kCertificateDays = 820;

struct SecureFlags {
  std::filesystem::path folder;
  std::vector<std::string> hosts;
  int days = kCertificateDays;
};
absl::StatusOr<Exit> secure(const DaemonFlags& daemon, const SecureFlags& flags);

struct CertifyFlags {
  // That of `kiln secure`.
  std::filesystem::path folder;
  std::string name;
  std::filesystem::path out;
  int days = kCertificateDays;
};
absl::StatusOr<Exit> certify(const DaemonFlags& daemon, const CertifyFlags& flags);

// Zero is no limit.
struct LimitFlags {
  std::optional<uint64_t> calls_per_second;
  std::optional<uint64_t> upload_bytes;
  std::optional<uint64_t> compiles;
};

struct CreateTokenFlags {
  std::string name;
  std::string role;
  // Default: that of --title.
  std::vector<std::string> titles;
  bool all_titles = false;
  uint64_t lifetime_seconds = 0;
  LimitFlags limits;
  std::filesystem::path out;
  bool json = false;
};
absl::StatusOr<Exit> create_token(const DaemonFlags& daemon, const CreateTokenFlags& flags);

struct TokenFlags {
  std::string id;
  bool json = false;
};
absl::StatusOr<Exit> revoke_token(const DaemonFlags& daemon, const TokenFlags& flags);

struct LimitTokenFlags {
  TokenFlags token;
  LimitFlags limits;
};
absl::StatusOr<Exit> limit_token(const DaemonFlags& daemon, const LimitTokenFlags& flags);

absl::StatusOr<Exit> list_tokens(const DaemonFlags& daemon, const ListFlags& flags);
absl::StatusOr<Exit> whoami(const DaemonFlags& daemon, const ListFlags& flags);

struct AuditFlags {
  std::optional<uint64_t> age_seconds;
  bool json = false;
};
absl::StatusOr<Exit> audit(const DaemonFlags& daemon, const AuditFlags& flags);

}  // namespace kiln::cli
