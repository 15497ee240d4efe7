// A real kilnd in front of scripted_worker.cc, and short ways to talk to it.

#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "client/connection.h"
#include "tests/support/daemon.h"

namespace kiln::test {

inline constexpr const char* kTarget = "llvmpipe-x86-64-v3";

std::filesystem::path scripted_worker();

// For kTarget, with an item for each module, numbered from 0.
v1::Batch batch_of(const std::vector<std::string>& modules);
v1::Batch batch_of_digests(const std::vector<std::string>& modules);
v1::Batch batch_of_keys(const std::vector<std::string>& keys);

// As in "compiled".
std::vector<std::string> outcomes(const std::vector<v1::Result>& results);

class ScriptedDaemon : public Daemon {
 public:
  explicit ScriptedDaemon(Arguments flags = {"--workers", "2"}, Arguments launcher = {})
      : Daemon({.flags = std::move(flags),
                .worker = scripted_worker(),
                .launcher = std::move(launcher)}) {}

  std::unique_ptr<client::Connection> connect() const;
  v1::Stats stats(const std::string& title = "") const;

  // The results in order of item, or the status of a call that failed.
  absl::StatusOr<std::vector<v1::Result>> call(client::Method method, const v1::Batch& batch) const;
  std::vector<v1::Result> compile(const v1::Batch& batch) const;
  std::vector<v1::Result> fetch(const v1::Batch& batch) const;

  // The words that workers have begun to compile since the daemon started, in order.
  std::vector<std::string> compiles() const;
  // Waits for a compile of `word` to begin, and returns its worker.
  pid_t worker_of(const std::string& word) const;
  // Lets the compile of a "hold" word finish.
  void release(const std::string& word) const;
};

}  // namespace kiln::test
