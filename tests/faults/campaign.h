// How long the tests here go on, and what they count.
//
// KILN_FAULT_ROUNDS asks for a long campaign. KILN_FAULT_SEED changes its choices, though where a
// kill lands also depends on the machine.

#pragma once

#include <cstdlib>
#include <iostream>
#include <map>
#include <random>
#include <string>

namespace kiln::test {

class Campaign {
 public:
  Campaign() = default;
  Campaign(const Campaign&) = delete;
  ~Campaign() {
    for (const auto& [what, count] : counts_) std::cout << count << ' ' << what << '\n';
  }

  static int rounds(int by_default) { return setting("KILN_FAULT_ROUNDS", by_default); }

  // From 0 to `end`, without it.
  size_t below(size_t end) { return std::uniform_int_distribution<size_t>(0, end - 1)(random_); }
  void count(const std::string& what, uint64_t more = 1) { counts_[what] += more; }

 private:
  static int setting(const char* variable, int by_default) {
    const char* const value = std::getenv(variable);
    return value == nullptr ? by_default : std::stoi(value);
  }

  std::mt19937 random_{static_cast<uint32_t>(setting("KILN_FAULT_SEED", 1))};
  std::map<std::string, uint64_t> counts_;
};

}  // namespace kiln::test
