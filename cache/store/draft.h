// A new database that is filled beside a damaged one, and then takes its place.

#pragma once

#include "cache/store/rocks.h"

namespace kiln::cache {

class Draft {
 public:
  static std::filesystem::path beside(const std::filesystem::path& folder) {
    return folder.string() + ".draft";
  }

  explicit Draft(std::filesystem::path folder);
  Draft(const Draft&) = delete;
  // Removes the draft, or the database that it has replaced.
  ~Draft();

  // The first failure, after which the rest do nothing.
  const absl::Status& status() const { return status_; }
  void put(std::string_view name, std::string_view value);
  // `stored` is what a table file of the old database has: the value, or where that lies.
  void put_stored(std::string_view name, std::string_view stored);
  absl::Status close();

  // In one step, so that a crash leaves one whole database or the other. Neither may be open.
  absl::Status take_place() const;

 private:
  const std::filesystem::path folder_;
  std::unique_ptr<rocksdb::DB> rocks_;
  absl::Status status_;
};

}  // namespace kiln::cache
