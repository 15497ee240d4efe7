// How far a database's durable writes have reached, noted in a file apart from RocksDB's own.
//
// RocksDB takes a log or a manifest that has been cut short for the work of a crash. It would lose
// the rest in silence, and then remove the files that the manifest no longer names.

#pragma once

#include <filesystem>
#include <mutex>

#include "cache/digest.h"
#include "cache/file.h"

namespace kiln::cache {

// For any number of threads. The mark only ever lags, so a file that is absent, damaged or stale
// costs nothing but the check.
class Watermark {
 public:
  explicit Watermark(std::filesystem::path folder);

  // Whether CURRENT leads to a manifest that has all that it was last seen with.
  bool is_manifest_whole() const;
  uint64_t sequence() const;

  // For the process that has the database open. Until then, the others write nothing.
  void start_at(uint64_t sequence);
  void raise_to(uint64_t sequence);
  void note_manifest();

 private:
  // The file is this, sealed.
  struct Mark {
    uint64_t sequence = 0;
    uint64_t manifest_number = 0;
    uint64_t manifest_bytes = 0;
    Digest manifest = Digest::of("");
  };

  void save() const;

  const std::filesystem::path folder_;
  mutable std::mutex mutex_;
  Mark mark_;
  Descriptor file_;
};

}  // namespace kiln::cache
