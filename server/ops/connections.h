// Takes the connections of an HTTP port, with or without TLS, for one request each.
//
// Each has a thread, and when all are taken the client that has been waited for longest is cut
// off. So clients that are slow can never keep the others out.

#pragma once

#include <openssl/types.h>

#include <condition_variable>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "cache/file.h"
#include "server/access/visitor.h"
#include "server/budget.h"
#include "server/cluster/threads.h"

namespace kiln::ops {

// A request that has arrived whole.
struct Arrival {
  // Its line and headers. No body is ever read.
  std::string head;
  server::Endpoint remote;
  server::Endpoint local;
  bool has_certificate = false;
};

// Serves until it is destroyed, which waits for the answers that are being made.
class Connections {
 public:
  // Gives the bytes to send. Called from many threads.
  using Answer = std::function<std::string(const Arrival&)>;

  // `tls` is null for none, and else must outlive this.
  Connections(cache::Descriptor listening, SSL_CTX* tls, Answer answer);
  ~Connections();

 private:
  struct Client {
    cache::Descriptor socket;
    // Unset while its answer is being made.
    std::optional<std::chrono::steady_clock::time_point> awaited_since;
  };

  void accept_until(const std::stop_token& stop);
  bool make_room(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  void serve(Client& client);
  void set_awaited(Client& client, bool is_awaited);

  const cache::Descriptor listening_;
  SSL_CTX* const tls_;
  const Answer answer_;
  server::Budget answering_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Client> clients_;
  server::ThreadPool threads_;
  std::jthread acceptor_;
};

}  // namespace kiln::ops
