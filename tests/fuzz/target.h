// What a fuzzer knows of one format: its first inputs, how to change one, and what must hold for
// any.

#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/fuzz/mutate.h"

namespace kiln::fuzz {

// Files of any kind. Each target makes seeds of those that it has a use for.
using Samples = std::span<const std::filesystem::path>;
using Seeds = std::vector<std::string>;

// Whether an input got past the parser, to the code behind it.
enum class Reach : uint8_t { kRefused, kAccepted };

struct Target {
  const char* name;
  Seeds (*make_seeds)(Samples samples);
  Mutator mutate;
  // Throws if a property does not hold.
  Reach (*check)(const std::string& input);
  // Stops what checking has started.
  void (*finish)() = [] {};
};

extern const Target kSpirv, kIrText, kIrBinary, kBinary, kFoz, kPack, kRequests;

// Those of seeds/NAME.txt, which has an empty line between any two.
Seeds written_seeds(const std::string& name);

inline void require(bool holds, const std::string& property) {
  if (!holds) throw std::logic_error(property);
}

// False if the input was refused. Any other failure is a fault.
inline bool is_accepted(const absl::Status& status) {
  require(status.ok() || absl::IsInvalidArgument(status) || absl::IsUnimplemented(status) ||
              absl::IsResourceExhausted(status),
          status.ToString());
  return status.ok();
}

template <typename Value>
Value required(absl::StatusOr<Value> result, const std::string& property) {
  require(result.ok(), property + ": " + result.status().ToString());
  return *std::move(result);
}

}  // namespace kiln::fuzz
