#include "server/ops/connections.h"

#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "cache/owned.h"

namespace kiln::ops {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kMaxClients = 256;
constexpr size_t kAnswersAtOnce = 32;
constexpr size_t kMaxHeadBytes = size_t{128} << 10;
constexpr timeval kLongestSilence{.tv_sec = 10};
constexpr auto kTimeToSendAtExit = 500ms;

using Stream = cache::Owned<BIO, BIO_free_all>;

// The handshake is part of the first read.
Stream open_stream(int socket, SSL_CTX* tls) {
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket, SOL_SOCKET, direction, &kLongestSilence, sizeof kLongestSilence);
  BIO* const plain = BIO_new_socket(socket, BIO_NOCLOSE);
  if (tls == nullptr) return Stream(plain);
  BIO* const secure = BIO_new_ssl(tls, /*client=*/0);
  if (secure == nullptr) throw std::bad_alloc();
  return Stream(BIO_push(secure, plain));
}

std::optional<std::string> read_head(BIO& stream) {
  constexpr std::string_view kEnd = "\n\r\n";
  std::string head;
  std::array<char, 4096> buffer{};
  while (head.size() < kMaxHeadBytes) {
    const int count = BIO_read(&stream, buffer.data(), buffer.size());
    if (count <= 0) break;
    const size_t searched = head.size() - std::min(head.size(), kEnd.size());
    if (head.append(buffer.data(), count).find(kEnd, searched) != std::string::npos) return head;
  }
  return std::nullopt;
}

void write_all(BIO& stream, std::string_view bytes) {
  size_t count = 0;
  while (!bytes.empty() && BIO_write_ex(&stream, bytes.data(), bytes.size(), &count) == 1)
    bytes.remove_prefix(count);
}

bool has_certificate(BIO& stream) {
  SSL* session = nullptr;
  BIO_get_ssl(&stream, &session);
  return session != nullptr && SSL_get0_peer_certificate(session) != nullptr;
}

server::Endpoint find_endpoint(int socket, decltype(&getpeername) get_name) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> ip{};
  std::array<char, NI_MAXSERV> port{};
  if (get_name(socket, address, &size) != 0 ||
      getnameinfo(address, size, ip.data(), ip.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  return {ip.data(), static_cast<uint16_t>(std::stoi(port.data()))};
}

}  // namespace

Connections::Connections(cache::Descriptor listening, SSL_CTX* tls, Answer answer)
    : listening_(std::move(listening)),
      tls_(tls),
      answer_(std::move(answer)),
      answering_(kAnswersAtOnce),
      threads_(kMaxClients),
      acceptor_(std::bind_front(&Connections::accept_until, this)) {}

Connections::~Connections() {
  acceptor_.request_stop();
  shutdown(listening_.number(), SHUT_RDWR);
  acceptor_.join();

  std::unique_lock lock(mutex_);
  for (const Client& client : clients_) shutdown(client.socket.number(), SHUT_RD);
  changed_.wait_for(lock, kTimeToSendAtExit, [&] { return clients_.empty(); });
  for (const Client& client : clients_) shutdown(client.socket.number(), SHUT_RDWR);
  changed_.wait(lock, [&] { return clients_.empty(); });
}

void Connections::accept_until(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    cache::Descriptor socket(accept4(listening_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.number() < 0) {
      // The process may be out of descriptors.
      server::pause_for(10ms, stop);
      continue;
    }
    std::unique_lock lock(mutex_);
    if (!make_room(lock, stop)) return;
    const auto client = clients_.insert(clients_.end(), {std::move(socket), Clock::now()});
    threads_.submit([this, client] {
      serve(*client);
      // What a failed connection leaves there would be blamed on this thread's next.
      ERR_clear_error();
      const std::lock_guard leaving(mutex_);
      clients_.erase(client);
      changed_.notify_all();
    });
  }
}

bool Connections::make_room(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  return changed_.wait(lock, stop, [&] {
    if (clients_.size() < kMaxClients) return true;
    const auto slowest = std::ranges::min_element(clients_, {}, [](const Client& client) {
      return client.awaited_since.value_or(Clock::time_point::max());
    });
    if (slowest->awaited_since) shutdown(slowest->socket.number(), SHUT_RDWR);
    return false;
  });
}

void Connections::serve(Client& client) {
  const int socket = client.socket.number();
  const Stream stream = open_stream(socket, tls_);
  std::optional<std::string> head = read_head(*stream);
  if (!head) return;

  set_awaited(client, false);
  answering_.acquire(1, {});
  const std::string answer = answer_({.head = *std::move(head),
                                      .remote = find_endpoint(socket, getpeername),
                                      .local = find_endpoint(socket, getsockname),
                                      .has_certificate = has_certificate(*stream)});
  answering_.release(1);
  set_awaited(client, true);
  write_all(*stream, answer);
}

void Connections::set_awaited(Client& client, bool is_awaited) {
  const std::lock_guard lock(mutex_);
  client.awaited_since = is_awaited ? std::optional(Clock::now()) : std::nullopt;
  changed_.notify_all();
}

}  // namespace kiln::ops
