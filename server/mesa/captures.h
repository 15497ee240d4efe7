// The pipelines that devices send. They lie beside a release, and only its Mesa editions take them.

#pragma once

#include <kiln/v1/mesa.pb.h>

#include <functional>

#include "server/releases/catalogue.h"

namespace kiln::server {

struct UploadStream {
  // False once the client has no more to say.
  std::function<bool(v1::UploadRequest&)> read;
  std::function<bool()> is_cancelled;
  // Fails if the client may not cause that many.
  std::function<absl::Status(uint64_t)> spend_compiles;
  std::function<absl::Status()> may_publish;
};

// For any number of threads.
class Captures {
 public:
  // Each release takes `max_sent` pipelines, and as many further draw states of them.
  Captures(cache::Store& store, Catalogue& catalogue, uint64_t max_sent)
      : store_(store), catalogue_(catalogue), max_sent_(max_sent) {}

  absl::StatusOr<v1::Wanted> offer(const cache::Title& title,
                                   const v1::OfferRequest& request) const;
  // What came before a failure stays.
  absl::StatusOr<v1::Uploaded> upload(const UploadStream& stream);
  absl::StatusOr<v1::Forgotten> forget(const cache::Title& title, const std::string& release);

  // Gives a new release what devices have sent for those that the title's channels point to. So a
  // pipeline lasts until a release goes by in which no device captures it.
  absl::Status bequeath(const cache::Title& title, internal::ReleaseRecord& heir) const;

 private:
  absl::Status check_room(const internal::ReleaseRecord& release) const;
  absl::Status add(const cache::Title& title, const std::string& release,
                   std::span<const internal::StoredPipeline> pipelines, v1::Uploaded& uploaded);

  cache::Store& store_;
  Catalogue& catalogue_;
  const uint64_t max_sent_;
};

}  // namespace kiln::server
