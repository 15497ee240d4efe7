// Takes whole pipelines out of captures, and gives a daemon what it lacks of them.

#pragma once

#include <kiln/v1/mesa.pb.h>

#include <map>

#include "client/connection.h"
#include "client/inputs.h"

namespace kiln::client {

// Each reads the module that has that digest.
using Modules = std::map<cache::Digest, std::function<absl::StatusOr<std::string>()>>;

struct Pipelines {
  struct One {
    cache::Digest id;
    v1::Pipeline message;
    std::vector<cache::Digest> modules;
  };

  // Those that are equal count once.
  std::vector<One> list;
  Modules modules;
  // Why each of the others cannot be replayed, such as state that Kiln does not know.
  std::vector<absl::Status> skipped;
};

Pipelines read_pipelines(std::span<const CaptureFile> files);

// They are not compiled. A device must name the release whose captures need them.
absl::Status store_modules(Connection& connection, const std::string& title, const Modules& modules,
                           const std::string& release = "");

// Adds them to a release's captures. Returns how many were new to it.
absl::StatusOr<uint64_t> contribute(Connection& connection, const std::string& title,
                                    const std::string& release, const Pipelines& pipelines);

}  // namespace kiln::client
