// What scripted_worker.cc makes of a word that it compiles.

#pragma once

#include <random>
#include <string>

namespace kiln::test {

inline std::string noise(size_t size) {
  std::minstd_rand random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

inline std::string scripted_code(const std::string& word) {
  if (word.starts_with("huge")) return noise(size_t{9} << 20);
  // The store keeps one of this size in a blob file.
  return "code of " + word + noise(word.starts_with("bulky") ? 8000 : 0);
}

}  // namespace kiln::test
