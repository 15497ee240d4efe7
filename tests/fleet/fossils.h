// Writes the entries of Fossilize captures, with none of the code that reads them.

#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <zlib.h>

#include <array>
#include <cstring>
#include <string>

namespace kiln::test {

inline std::string hash_of(int number) { return absl::StrFormat("%016x", number); }

// In the JSON, `@N` stands for the hash of object N.
inline std::string entry(int tag, int number, const char* kind, std::string json,
                         const std::string& tail = "") {
  for (int other = 0; other < 10; ++other) {
    absl::StrReplaceAll({{absl::StrCat("@", other), '"' + hash_of(other) + '"'}}, &json);
  }
  const std::string payload =
      absl::StrFormat(R"({"version":6,"%s":{"%s":%s}})", kind, hash_of(number), json) + tail;
  uLongf size = compressBound(payload.size());
  std::string stored(size, '\0');
  auto* const bytes = reinterpret_cast<Bytef*>(stored.data());
  compress(bytes, &size, reinterpret_cast<const Bytef*>(payload.data()), payload.size());
  const std::array<uint32_t, 4> header = {static_cast<uint32_t>(size), 2,
                                          static_cast<uint32_t>(crc32(0, bytes, size)),
                                          static_cast<uint32_t>(payload.size())};
  return absl::StrFormat("%024x", tag) + hash_of(number) +
         std::string(reinterpret_cast<const char*>(header.data()), sizeof header) +
         stored.substr(0, size);
}

inline std::string module_entry(int number, const std::string& code) {
  std::string varints;
  for (size_t at = 0; at < code.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &code[at], sizeof word);
    for (; word >= 0x80; word >>= 7U) varints += static_cast<char>(word | 0x80U);
    varints += static_cast<char>(word);
  }
  return entry(4, number, "shaderModules",
               absl::StrFormat(R"({"flags":0,"varintOffset":0,"varintSize":%d,"codeSize":%d})",
                               varints.size(), code.size()),
               '\0' + varints);
}

inline const std::string& archive_header() {
  using namespace std::string_literals;
  static const std::string header = "\201FOSSILIZEDB\0\0\0\6"s;
  return header;
}

}  // namespace kiln::test
