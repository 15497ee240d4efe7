#include "server/cluster/nats_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <spdlog/spdlog.h>

#include <vector>

#include "cache/file.h"

namespace kiln::server {
namespace {

absl::Status set_credentials(natsOptions* options, const std::filesystem::path& path) {
  const absl::StatusOr<std::string> file = cache::read_file(path);
  if (!file.ok()) return file.status();
  if (absl::StrContains(*file, "BEGIN NATS USER JWT")) {
    natsOptions_SetUserCredentialsFromFiles(options, path.c_str(), nullptr);
    return absl::OkStatus();
  }
  const std::string line(absl::StripAsciiWhitespace(absl::StripPrefix(*file, "\xef\xbb\xbf")));
  const size_t colon = line.find(':');
  // The library writes them into JSON as they stand.
  if (colon == std::string::npos || line.find_first_of("\r\n\t\"\\") != std::string::npos) {
    return absl::InvalidArgumentError(
        "it must be a .creds file, or one line of USER:PASSWORD with no quote or backslash");
  }
  natsOptions_SetUserInfo(options, line.substr(0, colon).c_str(), line.substr(colon + 1).c_str());
  return absl::OkStatus();
}

absl::Status set_security(natsOptions* options, const ClusterOptions& cluster) {
  bool is_secure = !cluster.nats_authorities.empty();
  for (const std::string& server : cluster.nats_servers) {
    is_secure |= server.starts_with("tls://");
    // A command line is open to every user of the machine.
    if ((!server.starts_with("tls://") && !server.starts_with("nats://")) ||
        absl::StrContains(server, '@')) {
      return absl::InvalidArgumentError(
          "--nats must be nats://HOST:PORT or tls://HOST:PORT; a password goes in "
          "--nats-credentials");
    }
  }
  if (is_secure) {
    natsOptions_SetSecure(options, true);
    const std::filesystem::path authorities = cluster.nats_authorities.empty()
                                                  ? "/etc/ssl/certs/ca-certificates.crt"
                                                  : cluster.nats_authorities;
    const natsStatus status = natsOptions_LoadCATrustedCertificates(options, authorities.c_str());
    if (status != NATS_OK) return absl::InvalidArgumentError(describe_failure(status));
  }
  if (cluster.nats_credentials.empty()) return absl::OkStatus();
  return cache::about(cluster.nats_credentials, set_credentials(options, cluster.nats_credentials));
}

void set_recovery(natsOptions* options) {
  natsOptions_SetMaxReconnect(options, -1);
  natsOptions_SetReconnectWait(options, 200);
  // A server that hangs is left within six seconds.
  natsOptions_SetPingInterval(options, 2000);
  natsOptions_SetMaxPingsOut(options, 2);
  natsOptions_SetReconnectedCB(
      options, [](natsConnection*, void*) { spdlog::warn("connected to NATS again"); }, nullptr);
  natsOptions_SetErrorHandler(
      options,
      [](natsConnection* connection, natsSubscription*, natsStatus status, void*) {
        const char* detail = nullptr;
        natsConnection_GetLastError(connection, &detail);
        spdlog::warn("NATS: {}", detail != nullptr ? detail : natsStatus_GetText(status));
      },
      nullptr);
}

}  // namespace

absl::StatusOr<NatsSettings> make_nats_settings(const ClusterOptions& cluster) {
  natsOptions* options = nullptr;
  natsOptions_Create(&options);
  NatsSettings settings(options);
  if (absl::Status status = set_security(options, cluster); !status.ok()) return status;
  set_recovery(options);
  std::vector<const char*> servers;
  servers.reserve(cluster.nats_servers.size());
  for (const std::string& server : cluster.nats_servers) servers.push_back(server.c_str());
  natsOptions_SetServers(options, servers.data(), static_cast<int>(servers.size()));
  return settings;
}

// The library's text begins with a place in its own source.
std::string describe_failure(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* const detail = nats_GetLastError(&last);
  if (detail == nullptr || last != status) return natsStatus_GetText(status);
  const std::string_view text = detail;
  const size_t place_end = text.find("): ");
  return std::string(place_end == std::string_view::npos ? text : text.substr(place_end + 3));
}

}  // namespace kiln::server
