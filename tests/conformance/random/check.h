// Checks a target's passes and code against the interpreter, on random programs.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/compile.pb.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "compiler_core/targets/back_end.h"
#include "tests/conformance/random/program.h"

namespace kiln::conformance::random {

// All that a new target supplies.
struct Target {
  std::shared_ptr<BackEnd> back_end;
  // Chooses among the target's variants, such as its subgroup sizes.
  std::function<v1::CompileSettings(uint64_t seed)> settings_for;
  std::function<uint32_t(const v1::CompileSettings&)> lanes_of;
  std::function<Outcome(std::string_view binary, const Scenario&)> run;
  Features features;
};

// By a preset's name. Unavailable, with the reason, where this machine cannot run its code.
absl::StatusOr<Target> find_target(std::string_view name);

enum class Depth : uint8_t {
  // The binary must give the program's results.
  kBinary,
  // Also, after each pass the IR must verify, survive its text and binary forms, and (wherever the
  // interpreter can run it) give those results. It takes several times as long.
  kEachPass,
};

// The error names the first step that fails, and holds the IR that went into it and came out. Runs
// in a process of its own.
absl::Status check(const Program& program, const Target& target,
                   const v1::CompileSettings& settings, Depth depth = Depth::kEachPass);

}  // namespace kiln::conformance::random
