// Packs results into messages of a safe size, with the content that their batch asked for.

#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>

#include "server/ops/events.h"
#include "server/request.h"

namespace kiln::server {

// How many results of each outcome the daemon has given.
using OutcomeCounts = std::array<std::atomic<uint64_t>, v1::Outcome_ARRAYSIZE>;

// For any number of threads. Waits while the client does not read.
class ResultWriter {
 public:
  using Write = std::function<void(const v1::Results&)>;

  ResultWriter(const cache::Store& store, OutcomeCounts& counts, ops::Events& events, Write write)
      : store_(store), counts_(counts), events_(events), write_(std::move(write)) {}

  // All the results of one item. They may be held back until `flush`. A small blob may have its
  // content already.
  void add(const BatchHeader& batch, uint64_t item, Results results);
  void flush();

 private:
  void add_content(const BatchHeader& batch, v1::Result& result);
  void send_module_ahead(v1::Result& result);
  void append(v1::Result result);
  void write_pending();

  const cache::Store& store_;
  OutcomeCounts& counts_;
  ops::Events& events_;
  const Write write_;

  std::mutex mutex_;
  v1::Results pending_;
  size_t pending_bytes_ = 0;
};

}  // namespace kiln::server
