// Finds which shader of one release became which of another.

#pragma once

#include <array>
#include <map>
#include <tuple>

#include "cache/digest.h"
#include "client/report/costs.h"

namespace kiln::report {

// Shaders pair up by label and entry point, and those that share both pair in their order.
//
// A captured shader's label has its pipeline's hash, which changes with any of that pipeline's
// shaders. So those that are left pair by their use: the file, constants, state and layout. Where
// several have one use and no module in common, nothing says which became which, and none pair.
class Pairing {
 public:
  enum class Side : uint8_t { kBefore, kAfter };

  void add(const v1::Cost& cost, Side side);
  std::vector<Shader> take();

 private:
  using Name = std::tuple<std::string, std::string, v1::Stage>;

  struct Entry {
    Shader shader;
    // Only if it was captured.
    std::optional<cache::Digest> use;
    std::optional<cache::Digest> use_and_module;
  };

  void pair_by(std::optional<cache::Digest> Entry::* likeness);

  std::array<std::map<Name, size_t>, 2> seen_;
  std::map<std::pair<Name, size_t>, Entry> entries_;
};

}  // namespace kiln::report
