// Builds a release's pipelines for one driver profile. The edition's rows are Mesa's cache entries.

#pragma once

#include <kiln/v1/mesa.pb.h>

#include <atomic>

#include "server/ops/events.h"
#include "server/releases/edition_builder.h"

namespace kiln::server {

// In pipelines. Other threads may watch it.
struct Progress {
  std::atomic<uint64_t> done = 0;
  std::atomic<uint64_t> total = 0;
};

struct ReplayOrder {
  const v1::Registration& registration;
  // If there is one, only the captures that it lacks are added to it.
  const internal::BuildRecord* base;

  ops::Events& events;
  Progress& progress;
};

// A pipeline that fails, even by a crash, is left out and counted.
absl::StatusOr<internal::BuildRecord> build_mesa_edition(const EditionOrder& order,
                                                         const ReplayOrder& replays);

}  // namespace kiln::server
