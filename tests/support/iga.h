// Holds Intel machine code up to iga64, Intel's own assembler and disassembler.

#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "compiler_core/targets/intel/isa/instruction.h"
#include "tests/support/test_data.h"

namespace kiln::test {

inline constexpr const char* kIga = "/usr/bin/iga64";

// A listing's instructions, without labels or comments, and with single spaces.
std::vector<std::string> instruction_lines(const std::string& listing);

// Empty if `iga64 -Wall` decodes the code with no warning, and prints each instruction as Kiln
// does. Otherwise it is what iga64 said, or the first instructions that differ.
std::string iga_objections(std::span<const uint8_t> code, intel::Generation generation);

// Throws if iga64 refuses the text.
std::vector<uint8_t> iga_assemble(const std::string& text, intel::Generation generation,
                                  const std::vector<std::string>& options = {});

// Machine code as pairs of hex digits, among spaces and line ends.
std::string read_hex_dump(const std::filesystem::path& path);

inline std::span<const uint8_t> as_code(const std::string& bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

}  // namespace kiln::test

#define KILN_SKIP_WITHOUT_IGA() KILN_SKIP_WITHOUT(::kiln::test::kIga)
