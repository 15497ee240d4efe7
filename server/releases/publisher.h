// One call of Publish: stores a release's shaders and pipelines, builds them for each target, and
// only then makes the release visible.

#pragma once

#include <functional>

#include "server/releases/catalogue.h"
#include "server/scheduler.h"

namespace kiln::server {

class MesaFarm;

struct PublishStream {
  // False once the client has no more to say.
  std::function<bool(v1::PublishRequest&)> read;
  std::function<bool()> is_cancelled;
  std::function<void()> count_compile;
};

absl::StatusOr<v1::Publication> publish(const PublishStream& stream, cache::Store& store,
                                        Scheduler& scheduler, Catalogue& catalogue, MesaFarm& mesa);

}  // namespace kiln::server
