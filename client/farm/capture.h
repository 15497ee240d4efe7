// From Fossilize captures to inputs: one for each distinct use of a module by a pipeline.

#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "client/inputs.h"

namespace kiln::client {

// A capture may be spread over NAME.foz, NAME.1.foz and so on, whose objects refer to each other.
// This remembers the last, so that its parts are read once.
class CaptureReader {
 public:
  using Paths = std::set<std::filesystem::path>;

  CaptureReader();
  ~CaptureReader();

  // Adds the stages of the file's pipelines, and those of its modules that no pipeline uses.
  void add(const Input& file, Inputs& inputs);
  // Of parts that have shaders, and were not added though another part was.
  void warn_of_parts_left_out(Inputs& inputs) const;
  // Those beside the file, and itself.
  Paths parts_of(const std::filesystem::path& file);

 private:
  class Capture;

  std::unique_ptr<Capture> capture_;
  Paths listed_folders_;
  // The captures in those folders, by NAME.
  std::map<std::filesystem::path, Paths> parts_by_base_;
  Paths with_shaders_;
  Paths added_;
};

}  // namespace kiln::client
