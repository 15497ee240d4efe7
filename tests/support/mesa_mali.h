// What Mesa's own compiler makes of a module for a Mali GPU. It runs under emulation, which is
// slow, so its results are kept in the test-data folder.

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/targets/mali/abi.h"
#include "tests/support/test_data.h"

namespace kiln::test {

// One program. A vertex shader has one for positions and, usually, a second for varyings.
struct MesaVariant {
  std::string name;
  std::vector<uint64_t> code;                // On Valhall, without the zeros that pad it.
  std::vector<std::string> disassembly;      // In lines; only for the first variant.
  std::map<std::string, double> statistics;  // By Mesa's names, such as "Registers used".
};

struct MesaBinary {
  std::vector<MesaVariant> variants;  // None if Mesa failed, or emitted no code.
  std::string listing;                // Its final NIR and its disassembly, as printed.
  std::string pipeline_cache;         // The blob that holds the code, and what the driver keeps.
};

inline std::string_view bytes_of(const MesaVariant& variant) {
  return {reinterpret_cast<const char*>(variant.code.data()),
          variant.code.size() * sizeof(uint64_t)};
}

// That for the Mali-G52, or the Mali-G610.
std::string mesa_mali_driver(mali::Family family);

// One for each module, in order.
std::vector<MesaBinary> mesa_mali_binaries(const std::vector<std::filesystem::path>& modules,
                                           mali::Family family);

}  // namespace kiln::test

#define KILN_SKIP_WITHOUT_MESA_MALI()                        \
  KILN_SKIP_WITHOUT(::kiln::test::shared_path("peers/run")); \
  KILN_SKIP_WITHOUT(::kiln::test::test_data_dir() / "peers/arm64")
