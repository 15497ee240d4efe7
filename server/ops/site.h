// Answers HTTP requests: finds the route, lets the caller in, and serves what it names.

#pragma once

#include <atomic>

#include "server/ops/http_server.h"
#include "server/ops/monitor.h"
#include "server/ops/release_reading.h"
#include "server/ops/routes.h"

namespace kiln::ops {

// For any number of threads.
class Site {
 public:
  Site(const Watched& daemon, Recorder& recorder)
      : daemon_(daemon), recorder_(recorder), labels_(daemon.catalogue) {}

  HttpResponse answer(const HttpRequest& request);

  // Also keeps the answer as a metric, and logs each change of it.
  absl::Status check_ready();
  void begin_draining();
  // Ends the compiles that requests wait for.
  void stop() { is_stopping_ = true; }

 private:
  absl::StatusOr<HttpResponse> route(const HttpRequest& request);
  absl::StatusOr<HttpResponse> serve_anyone(const Route& route, const HttpRequest& request);
  absl::StatusOr<HttpResponse> serve_reader(const Route& route, const HttpRequest& request);

  const Watched& daemon_;
  Recorder& recorder_;
  Labels labels_;
  std::atomic<bool> was_ready_ = true;
  std::atomic<bool> is_draining_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int> compiling_ = 0;
};

}  // namespace kiln::ops
