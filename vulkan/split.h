// Splits a Fossilize capture into pipelines that stand alone.

#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>
#include <memory>
#include <span>

#include "vulkan/pipeline.h"

namespace kiln::vulkan {

struct CapturedPipeline {
  // The part that holds it, and its sixteen hex digits there. They are only for messages.
  std::filesystem::path file;
  std::string name;
  // Unimplemented, naming it, for state that Kiln does not know. InvalidArgument for damage,
  // ResourceExhausted past a limit, and Unavailable if the file could not be read.
  absl::StatusOr<Pipeline> pipeline;
};

class Splitter {
 public:
  // `parts` are the files of one capture, such as NAME.foz and NAME.1.foz, whose objects may refer
  // to each other. The layer's files each stand alone. One that is still being written may be read.
  static absl::StatusOr<Splitter> open(std::span<const std::filesystem::path> parts);

  Splitter(Splitter&&) noexcept;
  ~Splitter();

  // Each pipeline comes once, or once for each draw state that was recorded with it. Equal ones are
  // not repeated.
  void for_each(absl::FunctionRef<void(CapturedPipeline)> visit);

  // The SPIR-V of a pipeline that has been visited. It is read from the file again.
  absl::StatusOr<std::string> module(const cache::Digest& digest) const;

 private:
  class State;

  explicit Splitter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace kiln::vulkan
