// The arguments and the range of a kernel in `kiln run`, from its flags to a job and back.

#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/run/files.h"
#include "client/runtime/work_size.h"
#include "compiler_core/exec/heap_launch.h"

namespace kiln::cli {

// One --arg, or one --buffer.
struct GivenArgument {
  // kMemory may fill a buffer or a value.
  enum class Form : uint8_t { kMemory, kNumbers, kLocal, kSampler };

  std::string flag;
  Form form = Form::kMemory;
  exec::ArgumentValue value;
};

class KernelInputs : public RunInputs {
 public:
  explicit KernelInputs(const RunFlags& flags);

  // Asks for the code that suits this launch.
  void adjust(v1::CompileSettings& settings) const;

  exec::Job bind(const exec::Interface& interface) override;
  void restore() override;
  std::string printed() const override { return launch_->printed(); }
  void write(const std::filesystem::path& folder) const override;

 private:
  exec::ArgumentValue value_for(const exec::Argument& argument, uint32_t position);
  runtime::WorkSize work_size(const exec::Launch& launch) const;

  RunFiles files_;
  // Those that no argument has taken yet.
  std::deque<GivenArgument> given_;
  std::vector<uint64_t> global_;
  std::vector<uint64_t> local_;
  std::vector<uint32_t> buffer_positions_;
  std::optional<exec::HeapLaunch> launch_;
};

}  // namespace kiln::cli
