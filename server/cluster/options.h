// How a daemon joins others. With no NATS server and no bucket, it works alone.

#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace kiln::server {

struct ClusterOptions {
  enum class Role : uint8_t { kBoth, kFrontEnd, kWorker };

  Role role = Role::kBoth;
  // Keeps clusters apart in one NATS account.
  std::string name = "kiln";
  // How long a silent node keeps its jobs and locks.
  std::chrono::duration<double> lease = std::chrono::seconds(15);
  // How often a job is given to a node that then goes silent.
  uint32_t tries = 5;

  // Each is nats://HOST:PORT or tls://HOST:PORT.
  std::vector<std::string> nats_servers;
  // A .creds file, or one line of USER:PASSWORD.
  std::filesystem::path nats_credentials;
  std::filesystem::path nats_authorities;
  // Of new streams. Default: 3 if NATS is a cluster, and else 1.
  uint32_t nats_replicas = 0;

  // http[s]://HOST[:PORT]/BUCKET[/PREFIX]
  std::string bucket;
  std::string s3_region = "us-east-1";
  // In the form of ~/.aws/credentials. Default: AWS_ACCESS_KEY_ID and its kin.
  std::filesystem::path s3_credentials;
  std::filesystem::path s3_authorities;
};

}  // namespace kiln::server
