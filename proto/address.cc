#include "proto/address.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <limits>

namespace kiln::protocol {
namespace {

constexpr std::string_view kUnixScheme = "unix:";
constexpr size_t kMaxSocketPathBytes = sizeof(sockaddr_un::sun_path) - 1;

}  // namespace

absl::StatusOr<Address> Address::parse(const std::string& text) {
  const auto refuse = [&](const std::string& reason) {
    return absl::InvalidArgumentError(absl::StrCat("the address '", text, "' ", reason));
  };
  Address address;
  if (text.starts_with(kUnixScheme)) {
    std::string& path = address.socket_path_ = text.substr(kUnixScheme.size());
    // gRPC's own spelling is unix:///PATH.
    while (path.starts_with("//")) path.erase(0, 1);
    if (path.empty()) return refuse("names no socket");
    if (path.size() > kMaxSocketPathBytes) {
      return refuse(absl::StrCat("has a path of over ", kMaxSocketPathBytes, " bytes"));
    }
    return address;
  }

  if (text.find("://") != std::string::npos) return refuse("is a URL; give only HOST:PORT");
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == std::string::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > std::numeric_limits<uint16_t>::max()) {
    return refuse("is neither unix:PATH nor HOST:PORT");
  }
  address.host_ = text.substr(0, colon);
  return address.with_port(port);
}

absl::StatusOr<std::vector<Address>> Address::parse_list(const std::string& text) {
  std::vector<std::string> items;
  for (const absl::string_view piece : absl::StrSplit(text, ',')) {
    std::string item(piece);
    // A socket's path may have commas of its own.
    if (!items.empty() && items.back().starts_with(kUnixScheme) && !item.starts_with(kUnixScheme)) {
      absl::StrAppend(&items.back(), ",", item);
    } else {
      items.push_back(std::move(item));
    }
  }
  std::vector<Address> addresses;
  for (const std::string& item : items) {
    absl::StatusOr<Address> address = parse(item);
    if (!address.ok()) return address.status();
    addresses.push_back(*std::move(address));
  }
  return addresses;
}

bool Address::is_local() const {
  if (!socket_path_.empty() || host_ == "localhost" || host_ == "[::1]") return true;
  in_addr number{};
  return inet_pton(AF_INET, host_.c_str(), &number) == 1 &&
         ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::optional<pid_t> Address::find_listener() const {
  if (socket_path_.empty()) return std::nullopt;
  sockaddr_un name{.sun_family = AF_UNIX};
  socket_path_.copy(name.sun_path, kMaxSocketPathBytes);

  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const absl::Cleanup close_probe = [probe] { close(probe); };
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connect(probe, reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0 ||
      getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return std::nullopt;
  }
  return peer.pid;
}

Address Address::with_port(uint16_t port) const {
  Address address = *this;
  address.port_ = port;
  return address;
}

std::string Address::text() const {
  if (socket_path_.empty()) return absl::StrCat(host_, ":", port_);
  return std::string(kUnixScheme) + socket_path_;
}

std::string Address::uri() const {
  if (socket_path_.empty()) return text();
  return std::string(kUnixScheme) + percent_encode(socket_path_, "/._-");
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

}  // namespace kiln::protocol
