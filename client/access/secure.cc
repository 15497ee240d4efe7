// `kiln secure` and `kiln certify`, which work on files and need no daemon.

#include <algorithm>
#include <iostream>

#include "cache/digest.h"
#include "client/access/authority.h"
#include "client/access/commands.h"
#include "client/access/private_files.h"
#include "client/cli/print.h"
#include "proto/token.h"

namespace kiln::cli {
namespace {

namespace fs = std::filesystem;
using client::Identity;
using client::is_there;
using client::write_private_files;
using protocol::kAuthorityFile;

constexpr char kAuthorityFolder[] = "authority";
constexpr char kAuthorityKeyFile[] = "ca.key";

absl::StatusOr<Identity> read_authority(const fs::path& folder) {
  const fs::path certificate_path = folder / kAuthorityFolder / kAuthorityFile;
  const fs::path key_path = folder / kAuthorityFolder / kAuthorityKeyFile;
  const absl::StatusOr<std::string> certificate = cache::read_file(certificate_path);
  if (!certificate.ok()) return cache::about(certificate_path, certificate.status());
  const absl::StatusOr<std::string> key = cache::read_file(key_path);
  if (!key.ok()) return cache::about(key_path, key.status());
  return Identity{.certificate = *certificate, .key = *key};
}

absl::Status write_identity(const fs::path& folder, const absl::StatusOr<Identity>& identity,
                            const Identity& authority) {
  if (!identity.ok()) return identity.status();
  return write_private_files(folder, {{protocol::kKeyFile, identity->key},
                                      {protocol::kCertificateFile, identity->certificate},
                                      {kAuthorityFile, authority.certificate}});
}

// The hash is written last, so a run that was cut short is simply repeated.
absl::Status write_first_token(const fs::path& admin, const fs::path& server) {
  const std::string secret = protocol::make_secret();
  absl::Status status = write_private_files(admin, {{protocol::kTokenFile, secret + "\n"}});
  if (!status.ok()) return status;
  return write_private_files(server,
                             {{protocol::kFirstTokenFile, cache::Digest::of(secret).hex() + "\n"}});
}

}  // namespace

absl::StatusOr<Exit> secure(const DaemonFlags& /*daemon*/, const SecureFlags& flags) {
  const fs::path server = flags.folder / "server";
  const fs::path admin = flags.folder / "admin";
  const fs::path own = flags.folder / kAuthorityFolder;
  // A new authority would shut out every client that trusts the old one.
  const bool has_authority = is_there(server) || is_there(own / kAuthorityFile);
  const absl::StatusOr<Identity> authority =
      has_authority ? read_authority(flags.folder) : client::make_authority();
  if (!authority.ok()) return authority.status();

  std::vector<std::string> hosts = flags.hosts;
  for (const char* const loopback : {"localhost", "127.0.0.1", "::1"}) {
    if (std::ranges::count(hosts, loopback) == 0) hosts.emplace_back(loopback);
  }
  const absl::StatusOr<Identity> identity = client::certify_server(*authority, hosts, flags.days);
  if (!identity.ok()) return identity.status();

  const bool has_token = is_there(server / protocol::kFirstTokenFile);
  absl::Status status;
  if (!has_authority) {
    status = write_private_files(
        own, {{kAuthorityKeyFile, authority->key}, {kAuthorityFile, authority->certificate}});
  }
  if (status.ok()) status = write_identity(server, identity, *authority);
  if (status.ok() && (!has_token || is_there(admin))) {
    status =
        write_identity(admin, client::certify_client(*authority, "admin", flags.days), *authority);
  }
  if (status.ok() && !has_token) status = write_first_token(admin, server);
  if (!status.ok()) return status;

  if (has_token) {
    std::cout << "Renewed the certificate; the authority and the tokens stay. Restart kilnd.\n";
    return Exit::kSuccess;
  }
  std::cout << "Start the daemon with:  --access-dir " << printable(server.string())
            << "\nManage it with:         --credentials " << printable(admin.string())
            << "\nKeep apart, and safe:   " << printable(own.string()) << '\n';
  return Exit::kSuccess;
}

absl::StatusOr<Exit> certify(const DaemonFlags& /*daemon*/, const CertifyFlags& flags) {
  const absl::StatusOr<Identity> authority = read_authority(flags.folder);
  if (!authority.ok()) return authority.status();
  if (is_there(flags.out / protocol::kFirstTokenFile)) {
    return cache::about(flags.out,
                        absl::AlreadyExistsError("is a server's folder, not a client's"));
  }
  absl::Status status = write_identity(
      flags.out, client::certify_client(*authority, flags.name, flags.days), *authority);
  if (!status.ok()) return status;
  return Exit::kSuccess;
}

}  // namespace kiln::cli
