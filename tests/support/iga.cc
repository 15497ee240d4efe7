#include "tests/support/iga.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <stdexcept>

#include "cache/hex.h"
#include "compiler_core/targets/intel/isa/print.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace kiln::test {
namespace {

std::string platform(intel::Generation generation) {
  return generation == intel::Generation::kGen9 ? "-p=9" : "-p=12p1";
}

}  // namespace

std::vector<std::string> instruction_lines(const std::string& listing) {
  std::vector<std::string> lines;
  for (const absl::string_view whole : absl::StrSplit(listing, '\n')) {
    std::string line(whole.substr(0, whole.find("//")));
    absl::RemoveExtraAsciiWhitespace(&line);
    if (!line.empty() && line.back() != ':') lines.push_back(std::move(line));
  }
  return lines;
}

std::string iga_objections(std::span<const uint8_t> code, intel::Generation generation) {
  constexpr int kMostShown = 8;
  const TempDir folder;
  const std::string file = folder.write("code.bin", std::string(code.begin(), code.end()));
  const ProgramResult iga = run_program({kIga, "-d", "-Wall", platform(generation), file});
  // It exits with 0 after a warning.
  if (iga.exit_code != 0 || !iga.err.empty()) return absl::StrCat("iga64 says: ", iga.err);
  const std::vector<std::string> theirs = instruction_lines(iga.out);
  const std::vector<std::string> ours = instruction_lines(intel::disassemble(code, generation));
  if (theirs.size() != ours.size())
    return absl::StrCat("iga64 finds ", theirs.size(), " instructions, and Kiln ", ours.size());
  std::string objections;
  int shown = 0;
  for (size_t i = 0; i < ours.size() && shown < kMostShown; ++i) {
    if (ours[i] == theirs[i]) continue;
    absl::StrAppend(&objections, "iga64: ", theirs[i], "\nKiln:  ", ours[i], "\n");
    ++shown;
  }
  return objections;
}

std::vector<uint8_t> iga_assemble(const std::string& text, intel::Generation generation,
                                  const std::vector<std::string>& options) {
  const TempDir folder;
  std::vector<std::string> command = {
      kIga, "-a", platform(generation), folder.write("code.asm", text), "-o", folder / "code.bin"};
  command.insert(command.end(), options.begin(), options.end());
  const ProgramResult iga = run_program(command);
  if (iga.exit_code != 0) throw std::runtime_error("iga64 says: " + iga.err);
  const std::string code = read_file(folder / "code.bin");
  return {code.begin(), code.end()};
}

std::string read_hex_dump(const std::filesystem::path& path) {
  return cache::bytes_of_hex(absl::StrReplaceAll(read_file(path), {{" ", ""}, {"\n", ""}})).value();
}

}  // namespace kiln::test
