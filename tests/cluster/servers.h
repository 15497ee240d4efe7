// Real nats-server and SeaweedFS processes, with every port on loopback.

#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <thread>

#include "cache/file.h"
#include "cache/s3/bucket.h"
#include "tests/support/daemon.h"

namespace kiln::test {

bool has_cluster_servers();

#define SKIP_WITHOUT_CLUSTER_SERVERS() \
  if (!::kiln::test::has_cluster_servers()) GTEST_SKIP() << "nats-server or weed is not on PATH"

// Each constructor throws if its servers do not come up.
class NatsServers {
 public:
  // `configuration` is added to each server's own.
  explicit NatsServers(size_t count, const std::string& configuration = "");

  const std::vector<std::string>& urls() const { return urls_; }
  std::vector<pid_t> pids() const;
  // Of a stream that has a leader.
  void kill_leader_of(const std::string& stream);
  void kill_all();

 private:
  TempDir folder_;
  std::vector<std::string> urls_;
  std::list<Process> processes_;
};

// With one bucket, which refuses requests that are not signed with its keys.
class S3Server {
 public:
  // It takes seconds to start, so the tests of a process share one, each under its own prefix.
  static S3Server& shared();
  ~S3Server();

  pid_t pid() const { return process_->pid(); }
  uint16_t port() const { return ports_[0]; }
  // A new prefix each time.
  std::string make_path() { return "/kiln/test/" + std::to_string(++paths_made_); }
  cache::s3::Bucket::Setup setup_for(const std::string& path) const;
  std::filesystem::path credentials() const { return folder_ / "credentials"; }

 private:
  S3Server();

  TempDir folder_;
  std::vector<uint16_t> ports_;
  std::optional<Process> process_;
  int paths_made_ = 0;
};

// Passes connections on to another port, unless it has been cut.
class Relay {
 public:
  explicit Relay(uint16_t target);

  uint16_t port() const { return port_; }
  void cut() { is_cut_ = true; }
  void mend() { is_cut_ = false; }

 private:
  void accept_all(const std::stop_token& stop);
  void pass_on(const std::stop_token& stop, const cache::Descriptor& client) const;

  const uint16_t target_;
  const uint16_t port_;
  cache::Descriptor listener_;
  std::atomic<bool> is_cut_ = false;
  std::jthread acceptor_;
};

}  // namespace kiln::test
