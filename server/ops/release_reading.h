// Walks through what a release holds, and finds what it calls its modules.

#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "server/ops/json.h"
#include "server/releases/catalogue.h"

namespace kiln::ops {

// Newest first.
absl::StatusOr<std::vector<std::string>> list_release_names(const server::Catalogue& catalogue,
                                                            const cache::Title& title);
absl::Status for_each_shader(const server::Catalogue& catalogue,
                             const internal::ReleaseRecord& release,
                             absl::FunctionRef<void(const v1::Shader&)> visit);
absl::Status for_each_cost(const server::Catalogue& catalogue, const internal::BuildRecord& build,
                           absl::FunctionRef<void(const v1::Cost&)> visit);

inline bool has_failed(const v1::Cost& cost) { return cost.outcome() != v1::OUTCOME_CACHED; }
Json describe_figures(const v1::ShaderStats& stats);
Json describe_cost(const v1::Cost& cost);

// For any number of threads. Live pages ask about the same modules again and again, so it
// remembers its answers.
class Labels {
 public:
  // By the modules' digests.
  using Found = std::map<std::string, std::string>;

  explicit Labels(const server::Catalogue& catalogue) : catalogue_(catalogue) {}

  // In the title's newest release. Empty for a module that is not in it, or if it cannot be read.
  Found find(const cache::Title& title, const std::set<std::string>& modules);

 private:
  const server::Catalogue& catalogue_;
  std::mutex mutex_;
  // By the digest of a release's shaders, and that of a module.
  std::map<std::pair<std::string, std::string>, std::string> known_;
};

}  // namespace kiln::ops
