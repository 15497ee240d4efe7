// What `kiln run` gives to the code that it runs, which is a shader or a kernel.

#pragma once

#include <filesystem>
#include <string>

#include "compiler_core/exec/job.h"

namespace kiln::cli {

// Failures are thrown as a Refusal.
class RunInputs {
 public:
  virtual ~RunInputs() = default;

  // The job refers to this object's memory, and `interface` must outlive its use. Refuses code that
  // needs what was not given.
  virtual exec::Job bind(const exec::Interface& interface) = 0;
  // Gives all memory its first content. Each launch needs this first.
  virtual void restore() = 0;
  // What the last launch printed.
  virtual std::string printed() const { return ""; }
  // Every buffer, and the images that were bound for storage.
  virtual void write(const std::filesystem::path& folder) const = 0;
};

}  // namespace kiln::cli
