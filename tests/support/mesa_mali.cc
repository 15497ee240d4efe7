#include "tests/support/mesa_mali.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "compiler_core/targets/mali/bifrost/packing.h"
#include "tests/support/files.h"
#include "tests/support/mesa.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using mali::Family;

fs::path kept_path(const fs::path& module, Family family, const char* extension) {
  return test_data_dir() / (family == Family::kBifrost ? "mesa-bifrost" : "mesa-mali") /
         (mesa_module_name(module) + extension);
}

// Other tests may be reading the same file.
void keep(const fs::path& path, std::string_view bytes) {
  const fs::path partial = path.string() + "." + std::to_string(getpid());
  write_file(partial, bytes);
  fs::rename(partial, path);
}

void compile(const std::vector<fs::path>& modules, Family family) {
  // Otherwise Bifrost's first varyings are loaded by the shader's descriptor, and not by its code.
  const Environment flags =
      family == Family::kBifrost ? Environment{{"BIFROST_MESA_DEBUG", "nopreload"}} : Environment{};
  const std::vector<MesaOutput> outputs = run_mesa(mesa_mali_driver(family), modules, flags);
  for (size_t i = 0; i < modules.size(); ++i) {
    keep(kept_path(modules[i], family, ".bin"), outputs[i].pipeline_cache);
    keep(kept_path(modules[i], family, ".txt"), outputs[i].report);
  }
}

size_t code_bytes(const MesaVariant& variant) {
  return static_cast<size_t>(variant.statistics.at("Code size"));
}

// Fails unless the bytes are as many instructions as Mesa counted, and then only zeros. On Bifrost,
// unless they start as a clause does.
bool take_code(std::string_view bytes, Family family, MesaVariant& variant) {
  std::vector<uint64_t>& code = variant.code;
  code.resize(bytes.size() / sizeof(uint64_t));
  std::memcpy(code.data(), bytes.data(), bytes.size());
  if (family == Family::kBifrost) return mali::bifrost::unpack(bytes).has_value();
  while (!code.empty() && code.back() == 0) code.pop_back();
  return static_cast<double>(code.size()) == variant.statistics.at("Instructions") &&
         std::ranges::none_of(code, [](uint64_t word) { return word == 0 || word >> 63 != 0; });
}

// The code follows its length. A position program that writes a point size is followed by a copy
// that does not, of which Mesa reports nothing, so a varying program is found from the end.
void find_code(std::string_view blob, Family family, std::vector<MesaVariant>& variants) {
  constexpr size_t kCodeAlignment = 128;
  const size_t first = code_bytes(variants.front());
  const size_t second = variants.size() > 1 ? code_bytes(variants.back()) : 0;
  for (uint32_t length = 0; blob.size() > sizeof length; blob.remove_prefix(1)) {
    std::memcpy(&length, blob.data(), sizeof length);
    const std::string_view code = blob.substr(sizeof length, length);
    const size_t aligned = (first + kCodeAlignment - 1) / kCodeAlignment * kCodeAlignment;
    const bool has_length =
        family == Family::kBifrost
            ? length == (second == 0 ? first : aligned + second) || length == first + second
            : length % kCodeAlignment == 0 && length >= first + second &&
                  length <= (2 * first) + second;
    if (code.size() != length || !has_length) continue;
    if (take_code(code.substr(0, first), family, variants.front()) &&
        (second == 0 || take_code(code.substr(length - second), family, variants.back()))) {
      return;
    }
  }
  throw std::runtime_error("Mesa's pipeline cache holds no code");
}

std::vector<std::string> read_disassembly(const std::string& listing) {
  const std::string heading = ": Assembly\n";
  const std::string text = listing.substr(listing.rfind(heading) + heading.size());
  std::vector<std::string> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  for (std::string& line : lines) absl::StripAsciiWhitespace(&line);
  return lines;
}

MesaBinary read_kept(const fs::path& module, Family family) {
  const MesaOutput output = {.report = read_file(kept_path(module, family, ".txt")),
                             .pipeline_cache = read_file(kept_path(module, family, ".bin"))};
  MesaBinary binary = {.listing = output.listing(), .pipeline_cache = output.pipeline_cache};
  for (const MesaExecutable& executable : output.executables()) {
    binary.variants.push_back({.name = executable.name, .statistics = executable.statistics});
  }
  if (binary.variants.empty()) return binary;
  find_code(binary.pipeline_cache, family, binary.variants);
  binary.variants.front().disassembly = read_disassembly(binary.listing);
  return binary;
}

}  // namespace

std::string mesa_mali_driver(Family family) {
  return family == Family::kBifrost ? "panvk-g52" : "panvk-g610";
}

std::vector<MesaBinary> mesa_mali_binaries(const std::vector<fs::path>& modules, Family family) {
  std::vector<fs::path> missing;
  std::ranges::copy_if(modules, std::back_inserter(missing), [&](const fs::path& module) {
    return !fs::exists(kept_path(module, family, ".txt"));
  });
  if (!missing.empty()) compile(missing, family);
  std::vector<MesaBinary> binaries;
  std::ranges::transform(modules, std::back_inserter(binaries),
                         [&](const fs::path& module) { return read_kept(module, family); });
  return binaries;
}

}  // namespace kiln::test
