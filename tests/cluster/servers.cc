#include "tests/cluster/servers.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include "tests/support/installed.h"

namespace kiln::test {
namespace {

constexpr int kPollMillis = 20;
constexpr auto kPut = cache::s3::Exchange::Method::kPut;

// `action` is bind or connect. The result is closed if that fails.
cache::Descriptor loopback_socket(uint16_t port, int (*action)(int, const sockaddr*, socklen_t)) {
  cache::Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (action(made.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return made;
}

// Below the ports that the kernel gives out, so that nothing takes it before its server starts.
uint16_t free_port() {
  static int next = getpid() % 200 * 100;
  for (;;) {
    const auto port = static_cast<uint16_t>(10'000 + next++ % 20'000);
    if (loopback_socket(port, bind).number() >= 0) return port;
  }
}

void await(const Process& server, absl::FunctionRef<bool()> is_up) {
  const bool has_ended = eventually([&] { return !is_alive(server.pid()) || is_up(); });
  if (!has_ended || !is_alive(server.pid())) {
    throw std::runtime_error("a server did not start: " + server.err());
  }
}

bool has_logged(const Process& server, const std::string& words) {
  return server.err().find(words) != std::string::npos;
}

}  // namespace

bool has_cluster_servers() {
  static const bool has_both = has_program("nats-server") && has_program("weed");
  return has_both;
}

NatsServers::NatsServers(size_t count, const std::string& configuration) {
  std::vector<std::string> peers(count);
  for (std::string& peer : peers) peer = absl::StrCat("127.0.0.1:", free_port());
  for (size_t i = 0; i < count; ++i) {
    const std::string name = absl::StrCat("n", i);
    const std::string address = absl::StrCat("127.0.0.1:", free_port());
    urls_.push_back("nats://" + address);
    std::string text =
        absl::Substitute("server_name: $0\nlisten: $1\njetstream { store_dir: '$2' }\n$3\n", name,
                         address, (folder_ / name).string(), configuration);
    if (count > 1) {
      text += absl::Substitute("cluster { name: test, listen: $0, routes: [nats://$1] }\n",
                               peers[i], absl::StrJoin(peers, ", nats://"));
    }
    const Process& server = processes_.emplace_back(
        Arguments{"nats-server", "-c", folder_.write(name + ".conf", text)});
    // One by one, so that no two dial each other at once.
    await(server, [&] { return has_logged(server, "Server is ready"); });
  }
  const auto is_leader = [](const Process& server) {
    return has_logged(server, "Self is new JetStream cluster metadata leader");
  };
  await(processes_.front(),
        [&] { return count == 1 || std::ranges::any_of(processes_, is_leader); });
}

std::vector<pid_t> NatsServers::pids() const {
  std::vector<pid_t> pids(processes_.size());
  std::ranges::transform(processes_, pids.begin(), &Process::pid);
  return pids;
}

void NatsServers::kill_leader_of(const std::string& stream) {
  const auto leader = std::ranges::find_if(processes_, [&](const Process& server) {
    return has_logged(server, "new stream leader for '$G > " + stream + "'");
  });
  if (leader == processes_.end()) throw std::runtime_error(stream + " has no leader");
  leader->stop(SIGKILL);
  processes_.erase(leader);
}

void NatsServers::kill_all() { processes_.clear(); }

S3Server& S3Server::shared() {
  static S3Server server;
  return server;
}

S3Server::S3Server() {
  folder_.write("credentials",
                "[default]\naws_access_key_id = id\naws_secret_access_key = secret\n");
  const std::string identities = folder_.write("identities", R"({"identities": [{"name": "test",
      "credentials": [{"accessKey": "id", "secretKey": "secret"}], "actions": ["Admin"]}]})");
  // Unless it is told, it listens on the machine's outside address.
  Arguments command = {"weed",
                       "server",
                       "-dir=" + folder_.path().string(),
                       "-ip=127.0.0.1",
                       "-ip.bind=127.0.0.1",
                       "-master.telemetry=false",
                       "-master.peers=none",
                       "-master.volumeSizeLimitMB=1024",
                       "-volume.max=32",
                       "-s3",
                       "-s3.config=" + identities,
                       "-s3.port.iceberg=0"};
  for (const char* const part : {"s3", "master", "volume", "filer"}) {
    for (const char* const port : {".port=", ".port.grpc="}) {
      command.push_back(absl::StrCat("-", part, port, ports_.emplace_back(free_port())));
    }
  }
  process_.emplace(command);

  // Never through a proxy, in this process or the daemons that it starts.
  setenv("no_proxy", "127.0.0.1", 1);
  cache::s3::Transport transport("us-east-1", {});
  const auto await_success = [&](cache::s3::Exchange exchange) {
    await(*process_, [&] {
      transport.perform(std::array{&exchange}, {"id", "secret"});
      return exchange.status == 200;
    });
  };
  await_success({.method = kPut, .url = setup_for("/kiln").url});
  // Once it has taken its first object, SeaweedFS 4.18 takes no more until it is 15 seconds old.
  for (const char* const key : {"/kiln/first", "/kiln/second"}) {
    await_success({.method = kPut, .url = setup_for(key).url, .content = "object"});
  }
}

S3Server::~S3Server() {
  process_.reset();
  // It makes these whatever its folder is.
  std::error_code error;
  for (const char* const part : {"s3", "master", "volume", "filer"}) {
    for (const uint16_t port : ports_) {
      for (const char* const kind : {"-", "-grpc-"}) {
        std::filesystem::remove(absl::StrCat("/tmp/seaweedfs-", part, kind, port, ".sock"), error);
      }
    }
  }
}

cache::s3::Bucket::Setup S3Server::setup_for(const std::string& path) const {
  return {.url = absl::StrCat("http://127.0.0.1:", port(), path),
          .region = "us-east-1",
          .credentials = credentials()};
}

Relay::Relay(uint16_t target)
    : target_(target), port_(free_port()), listener_(loopback_socket(port_, bind)) {
  if (listen(listener_.number(), SOMAXCONN) != 0) throw std::runtime_error("cannot listen");
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

void Relay::accept_all(const std::stop_token& stop) {
  std::vector<std::jthread> connections;
  for (pollfd waiting{listener_.number(), POLLIN}; !stop.stop_requested();) {
    if (poll(&waiting, 1, kPollMillis) <= 0) continue;
    cache::Descriptor client(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (is_cut_) continue;
    connections.emplace_back([this, &stop, client = std::move(client)] {
      pass_on(stop, client);
      shutdown(client.number(), SHUT_RDWR);
    });
  }
}

void Relay::pass_on(const std::stop_token& stop, const cache::Descriptor& client) const {
  const cache::Descriptor server = loopback_socket(target_, connect);
  std::array<pollfd, 2> ends = {{{client.number(), POLLIN}, {server.number(), POLLIN}}};
  std::array<char, 65536> bytes{};
  while (poll(ends.data(), ends.size(), kPollMillis) >= 0 && !stop.stop_requested() && !is_cut_) {
    for (size_t from = 0; from < ends.size(); ++from) {
      if (ends[from].revents == 0) continue;
      const ssize_t count = read(ends[from].fd, bytes.data(), bytes.size());
      if (count <= 0 || send(ends[1 - from].fd, bytes.data(), count, MSG_NOSIGNAL) != count) return;
    }
  }
}

}  // namespace kiln::test
